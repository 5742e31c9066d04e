"""Two real corpora for the examples: `apt install linux-doc-6.1 python3.11-doc`.

GPUFEED_MANUALS names another folder that has them than /usr/share/doc.
"""

import os
import re
from pathlib import Path

import datasets
from transformers import AutoTokenizer

SOURCE = Path(os.environ.get("GPUFEED_MANUALS", "/usr/share/doc"))
MANUALS = {"linux": "linux-doc-6.1", "python": "python3.11"}
#: Where one document ends and the next begins: at a file's end, a heading or an empty line.
CUTS = {"files": r"\Z", "sections": r"\n\n(?=.+\n[-=~^*]{3,}\n)", "paragraphs": r"\n\s*\n"}


def tokenised(manual: str, cut: str, parent: Path, files: int | None = None) -> Path:
    """A Hugging Face folder with GPT-2's "input_ids" for each document. It is made once."""
    folder = parent / f"{manual}-{cut}-{files or 'all'}"
    if not folder.exists():
        paths = sorted((SOURCE / MANUALS[manual] / "html/_sources").rglob("*.txt"))[:files]
        if not paths:
            raise SystemExit(f"{SOURCE} lacks {MANUALS[manual]}. {__doc__}")
        parts = (part for path in paths for part in re.split(CUTS[cut], path.read_text("utf-8")))
        tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
        texts = [part + tokenizer.eos_token for part in parts if part.strip()]
        datasets.Dataset.from_dict({"text": texts}).map(
            lambda rows: tokenizer(rows["text"], return_attention_mask=False, verbose=False),
            batched=True,
            remove_columns="text",
        ).save_to_disk(folder)
    return folder
