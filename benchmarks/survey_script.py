"""The survey job in scikit-learn: python survey_script.py TRAINING INPUT OUTPUT."""

import sys

import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

FEATURES, LABEL = ["length_mm", "weight_g"], "common_name"


def main(training_path: str, input_path: str, output_path: str) -> None:
    training, new = pd.read_csv(training_path), pd.read_csv(input_path)
    scaler = StandardScaler().fit(training[FEATURES])
    model = KNeighborsClassifier(5, n_jobs=-1).fit(scaler.transform(training[FEATURES]), training[LABEL])
    new["predicted_label"] = model.predict(scaler.transform(new[FEATURES]))
    new.to_parquet(output_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
