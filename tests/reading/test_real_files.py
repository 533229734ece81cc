"""The public data sets, against what pandas reads in them."""

import numpy as np
import pandas as pd
import pytest

JSE = ("obs", "species", "weight", "length1", "length2", "length3", "height", "width", "sex")
PEN = (*(f"x{place}" for place in range(16)), "class")
FILES = {
    "bream_smelt.csv": (49, 2, {}, {}),
    "fish_market.csv": (159, 6, {}, {}),
    "InchLake2.csv": (516, 2, {}, {}),
    "noaa_survey.csv.gz": (359_232, 2, {"label": "common_name"}, {}),
    "fishcatch_jse.txt": (159, 6, {"options": {"columns": JSE}}, {"names": JSE, "sep": r"\s+"}),
    "pendigits.tra": (7494, 16, {"options": {"columns": PEN}}, {"names": PEN}),
    "pendigits.tes": (3498, 16, {"options": {"columns": PEN}}, {"names": PEN}),
    "sweden_perch.csv": (52, 2, {"label": "Art", "features": ["Total längd mm", "Total vikt"]}, {"sep": ";"}),
    "henrys_lake.xlsx": (24_106, 2, {"features": ["length", "weight"]}, {"engine": "openpyxl"}),
}


@pytest.mark.parametrize("name", FILES)
def test_counts_and_values(read, real_data, name):
    rows, features, arguments, layout = FILES[name]
    result = read(real_data / name, sizes=[5000], **arguments)
    frame = (pd.read_excel if name.endswith(".xlsx") else pd.read_csv)(real_data / name, **layout)
    frame.columns = [" ".join(column.split()) for column in frame.columns]
    values = frame[list(result.mapping.features)].apply(pd.to_numeric, errors="coerce")
    usable = values.notna().all(axis=1) & frame[result.mapping.label].notna()
    assert (result.rows_read, len(result.mapping.features)) == (rows, features)
    assert result.rows == (np.flatnonzero(usable) + 1).tolist()
    assert np.allclose(result.values, values[usable], rtol=1e-15, atol=0)
    assert result.labels == frame[result.mapping.label][usable].astype(str).str.strip().tolist()


@pytest.mark.parametrize(("name", "label"), [("henrys_lake.xlsx", None), ("sweden_perch.csv", "Art")])
def test_files_with_doubtful_columns_ask(refusal, real_data, name, label):
    assert "--features" in refusal(real_data / name, label=label)
