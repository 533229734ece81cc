"""Only reading and writing: python floor_script.py PREDICTIONS INPUT FOLDER.

It reads the Parquet input, and writes one chunk of finished predictions again and again until there are as
many rows, synced and encoded as knnbatch has them.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq


def main(predictions_path: str, input_path: str, folder: str) -> None:
    layout = pq.read_metadata(predictions_path).row_group(0).to_dict()["columns"]
    encoded = {
        kind: [column["path_in_schema"] for column in layout if kind in column["encodings"]]
        for kind in ("RLE_DICTIONARY", "DELTA_BINARY_PACKED")
    }
    chunk = pq.ParquetFile(predictions_path, read_dictionary=encoded["RLE_DICTIONARY"]).read()
    deltas = dict.fromkeys(encoded["DELTA_BINARY_PACKED"], "DELTA_BINARY_PACKED")
    options = {
        "use_dictionary": encoded["RLE_DICTIONARY"],
        "column_encoding": deltas,
        "write_statistics": False,
    }

    def write(number: int) -> None:
        with pa.OSFile(f"{folder}/{number}.parquet", "wb") as file:
            pq.write_table(chunk, file, **options)
            os.fsync(file.fileno())

    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        rows = sum(map(len, pq.ParquetFile(input_path).iter_batches(len(chunk))))
        list(pool.map(write, range(round(rows / len(chunk)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
