"""Boosts trees on a synthetic table, until the validation AUC stops rising."""

import argparse
import json

import xgboost as xgb
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eta", type=float, default=0.3)
    parser.add_argument("--max_depth", type=int, default=6)
    args = parser.parse_args()

    features, labels = make_classification(2000, n_informative=8, flip_y=0.2, random_state=0)
    x_train, x_eval, y_train, y_eval = train_test_split(features, labels, random_state=0)
    dtrain, deval = xgb.DMatrix(x_train, y_train), xgb.DMatrix(x_eval, y_eval)

    params = {"objective": "binary:logistic", "eval_metric": ["logloss", "auc"], **vars(args)}
    evals_result: dict[str, dict[str, list[float]]] = {}
    booster = xgb.train(
        params,
        dtrain,
        num_boost_round=30,
        evals=[(dtrain, "train"), (deval, "eval")],
        evals_result=evals_result,
        early_stopping_rounds=5,
    )
    print(f"Best AUC: {booster.best_score:.3f} with {booster.best_iteration + 1} trees")

    booster[: booster.best_iteration + 1].save_model("model.json")
    with open("evals_result.json", "w") as file:
        json.dump(evals_result, file)


if __name__ == "__main__":
    main()
