"""Feeds resnet.py with gpufeed, in place of resnet_torchvision.py."""

import gpufeed as gf
from resnet import MEAN, STD, arguments, fine_tune

if __name__ == "__main__":
    args = arguments()
    finish = [gf.ChannelsFirst(), gf.Scale(1 / 255), gf.Normalize(MEAN, STD, axis=0)]
    augment = [gf.RandomResizedCrop(224), gf.RandomHorizontalFlip(), *finish]
    centre = [gf.Resize(shorter=256, antialias=True), gf.CenterCrop(224), *finish]

    train = gf.open(args.photos / "train")
    classes = train.vocabulary("label")
    val = gf.open(args.photos / "val", vocabularies={"label": classes})

    common = {"batch_size": args.batch_size, "output": ("image", "label"), "framework": "torch"}
    training = gf.Loader(
        train, shuffle=True, seed=args.seed, transforms={"image": augment}, **common
    )
    validation = gf.Loader(val, transforms={"image": centre}, **common)
    fine_tune(training, validation, len(classes), args.epochs, args.seed)
