-- The working tables of one ingest, empty.
-- One row per incoming row that is rejected for its id.
CREATE OR REPLACE TEMP TABLE refusals (source_row BIGINT, reason VARCHAR, is_conflict BOOLEAN);
-- One row per earlier sample that an update retires.
CREATE OR REPLACE TEMP TABLE retiring (sample_id BIGINT);
-- One row per incoming row that descends from an earlier sample, and keeps its id if nothing has changed.
CREATE OR REPLACE TEMP TABLE descents (
    source_row BIGINT, sample_id BIGINT, first_sample_id BIGINT, is_unchanged BOOLEAN
);
