from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from data_pipelines.batching import part_images
from data_pipelines.corpus import Split
from models.api import Model, Prediction
from models.config import Inputs, TrainSettings
from models.nn.part_encoder import PartEncoder
from models.scan.config import PretrainingConfig, SCANConfig, SimCLRConfig
from models.scan.objectives import nearest_neighbours, scan_terms, simclr_loss
from models.scan.views import random_crops


class _Pretraining(Model):
    """The base of SimCLR and SCAN, which train on batches of parts and not of objects."""

    def __init__(self, config: PretrainingConfig) -> None:
        super().__init__()
        self._crop = config.least_crop
        self._flip = config.flip
        self.encoder = PartEncoder(config)
        size = self.encoder.size
        self.projection = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, config.projection_size))

    def partners(self, parts: Tensor) -> Tensor:
        raise NotImplementedError

    def pair_loss(self, features: Tensor) -> dict[str, Tensor]:
        """Return the losses from the features of a batch's parts, followed by those of their partners."""
        raise NotImplementedError

    def losses(
        self, train: Split, settings: TrainSettings, *, seed: int, device: torch.device
    ) -> Iterator[dict[str, Tensor]]:
        assert train.objects
        image_ids = train.objects.images()
        # The batches are of even size, since both losses are poor on a small last batch.
        for parts in torch.randperm(len(image_ids)).tensor_split(-(-len(image_ids) // settings.batch_size)):
            images = part_images(train, image_ids[torch.cat([parts, self.partners(parts)]).numpy()], device)
            yield self.pair_loss(self.encoder(random_crops(images, least_area=self._crop, flip=self._flip)))


class SimCLR(_Pretraining):
    def __init__(self, config: SimCLRConfig) -> None:
        super().__init__(config)
        self.config = config

    def partners(self, parts: Tensor) -> Tensor:
        return parts

    def pair_loss(self, features: Tensor) -> dict[str, Tensor]:
        return {"loss": simclr_loss(self.projection(features), temperature=self.config.temperature)}

    def predict(self, split: Split) -> Prediction:
        return Prediction()


class SCAN(_Pretraining):
    def __init__(self, config: SCANConfig, inputs: Inputs) -> None:
        super().__init__(config)
        self.config = config
        self.projection.requires_grad_(False)  # it only finds the neighbours
        self.head = nn.Linear(self.encoder.size, inputs.part_types)

    @torch.no_grad()
    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        super().start(train, stages)
        projected = torch.cat([self.projection(features) for features in self.encoder.stream(train)])
        self._neighbours = nearest_neighbours(projected, self.config.neighbours).cpu()

    def partners(self, parts: Tensor) -> Tensor:
        return self._neighbours[parts, torch.randint(self._neighbours.shape[1], parts.shape)]

    def pair_loss(self, features: Tensor) -> dict[str, Tensor]:
        disagreement, entropy = scan_terms(*self.head(features).chunk(2))
        loss = disagreement - self.config.entropy_weight * entropy
        return {"loss": loss, "neighbour_loss": disagreement, "cluster_entropy": entropy}

    def predict(self, split: Split) -> Prediction:
        return Prediction(arrays={"clusters": self.head(self.encoder.of_parts(split)).argmax(1).cpu().numpy()})
