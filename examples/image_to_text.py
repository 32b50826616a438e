"""Label texts with help from labelled images, fine-tuning a pretrained backbone on each.

    pip install ".[torch]" transformers
    python examples/image_to_text.py --steps 30

The images are scikit-learn's handwritten digits and the texts are made-up sentences about numbers, so that only the two
models are downloaded. It shows the wiring, and is no benchmark.
"""

import argparse

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn
from transformers import AutoModel, AutoTokenizer

from sshda import JMEA, Source

NUMBERS = {2: ["two", "2", "a pair of"], 3: ["three", "3", "a trio of"], 4: ["four", "4", "a quartet of"]}
SENTENCES = ["I saw {} birds", "{} singers came on stage", "she keeps {} horses", "there were {} cars outside"]


class Digits(torch.utils.data.Dataset):
    """Items hold no labels: those go to `Source`."""

    def __init__(self, images: np.ndarray) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> torch.Tensor:
        image = torch.tensor(self.images[index] / 8 - 1, dtype=torch.float32)
        return nn.functional.interpolate(image[None, None], size=64, mode="bilinear")[0].expand(3, -1, -1)


class ImageEncoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(name)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.model(images).pooler_output


class TextEncoder(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.tokenizer, self.model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)

    def forward(self, texts: list[str]) -> torch.Tensor:
        tokens = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self.model.device)
        mask = tokens["attention_mask"][:, :, None]
        return (self.model(**tokens).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--image-model", default="microsoft/resnet-50")
    parser.add_argument("--text-model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()

    digits = load_digits()
    chosen = np.flatnonzero(np.isin(digits.target, list(NUMBERS)))[:48]
    source = Source(Digits(digits.images[chosen]), digits.target[chosen])

    rows = [(form.format(words[i]), n) for form in SENTENCES for i in range(3) for n, words in NUMBERS.items()]
    texts, truth = [text for text, _ in rows], np.array([number for _, number in rows])
    y = np.where(np.arange(len(texts)) < 9, truth, -1)

    model = JMEA(
        source_encoder=ImageEncoder(args.image_model),
        target_encoder=TextEncoder(args.text_model),
        max_iter=args.steps,
        batch_size=16,
        verbose=True,
    ).fit(texts, y, source=source)
    right = (model.transduction_ == truth)[y == -1]
    print(f"{right.sum()} of {len(right)} unlabelled texts are right.")
    print("'we ordered three coffees' is about", model.predict(["we ordered three coffees"])[0])


if __name__ == "__main__":
    main()
