"""Embed labelled texts or images, to make one domain of a task between two encoders. It needs torch and transformers.

    python -m bench.make_embeddings banking.csv minilm DIR/embeddings/banking77_minilm.npz --text text --label category
    python -m bench.make_embeddings cifar10/ dino DIR/embeddings/cifar10_dino.npz --rows 3000

Texts come from a CSV file, and are mean-pooled. Images come from a folder with a folder for each class, and are
enlarged to about 96 pixels. The same input and `--rows` give the same rows under every encoder. Values are rounded to a
quarter of their spread, which keeps the files small.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from sshda.runtime.progress import progress

TEXT_ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "multi": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
PREFIXES = {TEXT_ENCODERS["e5"]: "query: "}  # with which it was trained
IMAGE_ENCODERS = {"resnet50": "microsoft/resnet-50", "dino": "facebook/dinov2-small"}
IMAGENET_MEAN, IMAGENET_SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
BATCH = 64

Encoder = Callable[[Sequence], torch.Tensor]


def text_encoder(name: str) -> Encoder:
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)

    def encode(texts: Sequence[str]) -> torch.Tensor:
        tokens = tokenizer(
            [PREFIXES.get(name, "") + text for text in texts], padding=True, truncation=True, return_tensors="pt"
        )
        mask = tokens["attention_mask"][..., None]
        return (model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)

    return encode


def image_encoder(name: str) -> Encoder:
    from PIL import Image

    model, patch = AutoModel.from_pretrained(name), getattr(AutoConfig.from_pretrained(name), "patch_size", 32)
    side = patch * round(96 / patch)

    def encode(paths: Sequence[Path]) -> torch.Tensor:
        images = np.array([Image.open(path).convert("RGB").resize((side, side)) for path in paths]) / 255
        pixels = torch.tensor((images - IMAGENET_MEAN) / IMAGENET_SPREAD, dtype=torch.float32).permute(0, 3, 1, 2)
        return model(pixel_values=pixels).pooler_output.flatten(1)

    return encode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", type=Path)
    parser.add_argument("encoder", choices=TEXT_ENCODERS | IMAGE_ENCODERS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--text", default="text", help="the column of texts")
    parser.add_argument("--label", default="label", help="the column of classes")
    parser.add_argument("--rows", type=int, help="drawn at random (default: all)")
    args = parser.parse_args()

    if args.encoder in TEXT_ENCODERS:
        table = pd.read_csv(args.input, dtype=str, keep_default_na=False)
        items, labels, encode = table[args.text], table[args.label], text_encoder(TEXT_ENCODERS[args.encoder])
    else:
        items = sorted(args.input.glob("*/*.*"))
        labels, encode = [path.parent.name for path in items], image_encoder(IMAGE_ENCODERS[args.encoder])
    rows = np.random.RandomState(0).permutation(len(items))[: args.rows]
    batches = np.array_split(np.array(items, object)[rows], -(-len(rows) // BATCH))
    with torch.inference_mode():
        X = torch.cat([encode(batch) for batch in progress(batches, True, args.encoder)]).numpy()
    step = (X - X.mean(axis=0)).std() / 4
    args.out.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(
        args.out, X=np.round(X / step).astype(np.int16), y=np.unique(labels, return_inverse=True)[1][rows]
    )


if __name__ == "__main__":
    main()
