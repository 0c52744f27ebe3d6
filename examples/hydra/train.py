"""Trains scikit-learn's multilayer perceptron on its handwritten digits."""

import logging
import pickle
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

log = logging.getLogger(__name__)


@hydra.main(version_base=None, config_path="conf", config_name="config")  # type: ignore[misc]
def main(cfg: DictConfig) -> None:
    print(OmegaConf.to_yaml(cfg))
    output = Path(HydraConfig.get().runtime.output_dir)

    images, labels = load_digits(return_X_y=True)
    x_train, x_val, y_train, y_val = train_test_split(images / 16, labels, random_state=cfg.seed)
    model = MLPClassifier(tuple(cfg.model.hidden), random_state=cfg.seed, **cfg.optimizer)

    best = 0.0
    for epoch in range(1, cfg.epochs + 1):
        model.partial_fit(x_train, y_train, classes=range(10))
        train_accuracy, val_accuracy = model.score(x_train, y_train), model.score(x_val, y_val)
        log.info("Epoch %d | train loss %.4f, accuracy %.4f", epoch, model.loss_, train_accuracy)
        log.info("Epoch %d | val accuracy %.4f", epoch, val_accuracy)
        if val_accuracy > best:
            best = val_accuracy
            (output / "model.pkl").write_bytes(pickle.dumps(model))
    log.info("Best val accuracy: %.4f", best)


if __name__ == "__main__":
    main()
