"""The baseline for JMEA's speed: the paper's equations at its authors' settings, in plain float32 torch."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from bench.tasks import Split


def plain_jmea(split: Split, device: str = "cpu", steps: int = 300, rho=0.001, rho_lambda=0.02) -> np.ndarray:
    """A label for every target row. Classes are 0 … C − 1."""
    torch.manual_seed(0)
    known, classes = split.y >= 0, int(split.y.max()) + 1
    rows = (split.source.X, split.X[known], split.X[~known])
    Xs, Xl, Xu = (torch.tensor(X, dtype=torch.float32, device=device) for X in rows)
    ys, yl = (torch.tensor(y, device=device) for y in (split.source.y, split.y[known]))
    Ys, Yl, Xt = one_hot(ys, classes).float(), one_hot(yl, classes).float(), torch.cat([Xl, Xu])

    def layers(*widths: int) -> nn.Module:
        pairs = ((nn.Linear(*widths[i : i + 2]), nn.LeakyReLU(0.2)) for i in range(len(widths) - 1))
        return nn.Sequential(*(module for pair in pairs for module in pair))

    Ts, Tt = (layers(X.shape[1], (X.shape[1] + 256) // 2, 256) for X in (Xs, Xt))
    h, h_star = layers(256, classes), layers(256, classes)
    parameters = list(nn.ModuleList([Ts, Tt, h, h_star]).to(device).parameters())
    for parameter in parameters:
        nn.init.trunc_normal_(parameter, std=0.01, a=-0.02, b=0.02)
    optimizer = torch.optim.Adam(parameters, lr=0.001, weight_decay=0.001)

    def selected(logits: torch.Tensor, z: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
        confidence, labels = logits.softmax(dim=1).max(dim=1)
        top = confidence.topk(k).indices
        Y = one_hot(labels[top], classes).float()
        return Y.T @ (confidence[top, None] * z[top]), Y.sum(dim=0)[:, None]

    for step in range(steps):
        zs, zt = normalize(Ts(Xs)), normalize(Tt(Xt))
        zl, zu = zt[: len(yl)], zt[len(yl) :]
        k = int(min(1, (step + 100) / steps) * len(zu))
        (sums, counts), (sums_star, counts_star) = selected(h(zu), zu, k), selected(h_star(zu), zu, k)
        source_means, labeled_sums, labeled_counts = Ys.T @ zs / Ys.sum(0)[:, None], Yl.T @ zl, Yl.sum(0)[:, None]
        first = (zs.mean(0) - zt.mean(0)).square().sum()
        first = first + (source_means - (labeled_sums + sums) / (labeled_counts + counts)).square().sum()
        second = (zl.mean(0) - zu.mean(0)).square().sum()
        second = second + (labeled_sums / labeled_counts - sums_star / (counts_star + 1e-6)).square().sum()
        risk = 2 * (cross_entropy(h_star(zs), ys) + cross_entropy(h_star(zl), yl)) + cross_entropy(h(zl), yl)
        optimizer.zero_grad()
        (risk + rho * first + rho_lambda * second).backward()
        optimizer.step()

    labels = split.y.copy()
    with torch.no_grad():
        labels[~known] = h(normalize(Tt(Xu))).argmax(dim=1).cpu().numpy()
    return labels
