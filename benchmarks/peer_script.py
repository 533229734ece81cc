"""The whole job as a careful engineer would script it: python peer_script.py PEER TRAINING INPUT OUTPUT.

PEER is scikit-learn or pykdtree. The files are Parquet.
"""

import sys
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

K, CHUNK_ROWS = 5, 250_000


def searcher(peer: str, points: np.ndarray) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    if peer == "pykdtree":
        from pykdtree.kdtree import KDTree

        tree = KDTree(points)
        return lambda queries: tree.query(queries, K)
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(points).kneighbors


def main(peer: str, training_path: str, input_path: str, output_path: str) -> None:
    training = pq.read_table(training_path)
    features = [name for name in training.column_names if name != "species"]
    values = np.column_stack([training[name].to_numpy() for name in features])
    species = training["species"].combine_chunks().dictionary_encode()
    labels, names = species.indices.to_numpy(), species.dictionary
    mean, stddev = values.mean(0), values.std(0)
    search, writer, done, now = searcher(peer, (values - mean) / stddev), None, 0, datetime.now(UTC)

    for chunk in pq.ParquetFile(input_path).iter_batches(CHUNK_ROWS):
        count, each = len(chunk), np.arange(len(chunk))
        distances, rows = search(
            (np.column_stack([chunk[name].to_numpy() for name in features]) - mean) / stddev
        )
        cells = (each[:, None] * len(names) + labels[rows]).ravel()
        votes = np.bincount(cells, minlength=count * len(names)).reshape(count, -1)
        winners = votes.argmax(1)
        most, (voted_rows, voted_labels) = votes[each, winners], np.nonzero(votes)
        starts = np.arange(0, count * K + 1, K, dtype=np.int32)
        map_starts = np.append(0, np.bincount(voted_rows).cumsum()).astype(np.int32)
        shares = votes[voted_rows, voted_labels] / K
        constants = {
            "batch_id": 1,
            "source_file": input_path,
            "model_version": 1,
            "voter_count": K,
            "scored_at": now,
        }
        table = pa.table(
            {
                **{name: pa.repeat(value, count) for name, value in constants.items()},
                "source_row": each + done + 1,
                **{name: chunk[name] for name in chunk.column_names},
                "predicted_label": pa.DictionaryArray.from_arrays(winners.astype(np.int32), names),
                "vote_fraction": most / K,
                "vote_fractions": pa.MapArray.from_arrays(map_starts, names.take(voted_labels), shares),
                "neighbor_ids": pa.ListArray.from_arrays(starts, rows.ravel().astype(np.int64) + 1),
                "neighbor_distances": pa.ListArray.from_arrays(starts, distances.ravel()),
                "is_tie": (votes == most[:, None]).sum(1) > 1,
            }
        )
        writer = writer or pq.ParquetWriter(output_path, table.schema)
        writer.write_table(table)
        done += count
    if writer:
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
