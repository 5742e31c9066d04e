"""Fine-tunes DistilGPT2 on packed documents from two manuals, also under torchrun.

pip install 'transformers[torch]' datasets
"""

import argparse
from pathlib import Path

import gpufeed as gf
import manuals
import torch
from gpufeed.transformers import Trainer
from transformers import AutoModelForCausalLM, TrainingArguments

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--files", type=int, help="how many of each manual's to read")
parser.add_argument("--length", type=int, default=1024, help="the tokens in a pack")
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--steps", type=int, default=1000)
parser.add_argument("--save-steps", type=int, default=200, help="0 saves nothing")
parser.add_argument("--resume", action="store_true", help="from the latest checkpoint")
args = parser.parse_args()

settings = TrainingArguments(
    "distilgpt2-manuals",
    max_steps=args.steps,
    learning_rate=1e-4,
    save_strategy="steps" if args.save_steps else "no",
    save_steps=args.save_steps,
    use_cpu=not torch.cuda.is_available(),
)

training, validation = [], {}
for name in manuals.MANUALS:
    with settings.main_process_first():
        folder = manuals.tokenised(name, "sections", Path.cwd(), args.files)
    # Documents are split before they are packed, so that none has pieces on both sides.
    kept, held_out = gf.open(folder, ragged=["input_ids"]).split(0.02)
    training.append(kept.pack("input_ids", args.length))
    validation[name] = gf.Loader(held_out.pack("input_ids", args.length), args.batch_size)

mixed = gf.mix(training, weights=[0.6, 0.4])
loader = gf.Loader(mixed, args.batch_size, shuffle=True, framework="torch")
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
trainer = Trainer(model, settings, train_dataset=loader, eval_dataset=validation)

before = trainer.evaluate()
trainer.train(resume_from_checkpoint=args.resume)
after = trainer.evaluate()
if trainer.is_world_process_zero():
    for key in (f"eval_{name}_loss" for name in validation):
        print(f"{key}: {before[key]:.3f} before, {after[key]:.3f} after")
