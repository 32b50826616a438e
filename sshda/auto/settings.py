"""AutoHDA's constants. An ablation is a subclass of the estimator with other `_settings`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The embedding
    scales_features: bool = True
    most_landmarks: int = 2048
    least_rank: int = 48
    most_rank: int = 192
    leading: int = 10  # components whose mean variance is the level above which the others are whitened
    whitening: float = 0.5
    ridge: float = 0.3  # of the labelled rows' variance in the kernel's space

    # The graph
    neighbors: int = 15
    rank_decay: float = 0.75
    smoothing_steps: int = 3
    own_share: float = 0.5  # of a row's smoothed coordinates
    poisson_steps: int = 10
    poisson_reach: float = 50  # the rows per label that those steps cover; more rows get more steps

    # The rounds
    first_sharpness: float = 1.0  # about the standard deviation of a row's scores
    last_sharpness: float = 4.0
    vote_share: float = 0.5  # the class means have the rest
    supervision: float = 0.15  # the ridge regression's weight against the others' 1, times √(labels per class − 1)
    label_weight: float = 3.0  # in a class mean, against an unlabelled row's 1
    metric_period: int = 3  # rounds
    metric_shrinkage: float = 0.5

    # Class sizes
    drift: float = 0.15  # the relative error that misplaced rows give to a class's estimated size
    even_exponent: float = -0.5
    uneven_exponent: float = 0.7  # below 1, since the neighbours' votes favour large classes already

    # A source's resemblances
    trust_per_correlation: float = 2.0
    most_trust: float = 0.7
    mean_noise: float = 1.5  # the variance of the first estimate of a class mean, in units of that between classes


DEFAULTS = Settings()
