"""Builds the loader before Lightning has started a second process."""

import sys

import gpufeed as gf
from recorder import Recorder, trainer
from support import numbered

if __name__ == "__main__":
    loader = gf.Loader(gf.open(numbered(101)), 10, shuffle=True, framework="torch")
    trainer(devices=2, strategy=sys.argv[1], max_epochs=1).fit(Recorder(), loader)
