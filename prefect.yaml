# The deployments of `knnbatch serve`, for a work pool named knnbatch. The worker needs knnbatch installed.
# Set KNNBATCH_WORKSPACE to the workspace's absolute path, then run `prefect deploy --all`.
name: knnbatch
build: null
push: null
pull: []

definitions:
  common: &common
    parameters:
      workspace: "{{ $KNNBATCH_WORKSPACE }}"
    work_pool:
      name: knnbatch
      job_variables:
        env:
          DO_NOT_TRACK: "1"

deployments:
  - <<: *common
    name: nightly
    entrypoint: knnbatch.flows.pipeline.nightly
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
  - <<: *common
    name: ingest
    entrypoint: knnbatch.flows.pipeline.ingest
  - <<: *common
    name: train
    entrypoint: knnbatch.flows.pipeline.train
  - <<: *common
    name: score
    entrypoint: knnbatch.flows.pipeline.score
