"""Feeds resnet.py with torchvision. resnet_gpufeed.py replaces this."""

import torch
from resnet import MEAN, STD, arguments, fine_tune
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

if __name__ == "__main__":
    args = arguments()
    finish = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    augment = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), *finish]
    centre = [v2.Resize(256), v2.CenterCrop(224), *finish]

    train = ImageFolder(args.photos / "train", v2.Compose(augment))
    classes = train.classes
    val = ImageFolder(args.photos / "val", v2.Compose(centre))

    common = {"batch_size": args.batch_size, "num_workers": 2, "persistent_workers": True}
    training = DataLoader(train, shuffle=True, **common)
    validation = DataLoader(val, **common)
    fine_tune(training, validation, len(classes), args.epochs, args.seed)
