"""AutoHDA's constants. An ablation is a subclass of the estimator with other `_settings`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The embedding
    scales_features: bool = True
    most_landmarks: int = 2048
    rank: int = 96  # of the kernel principal components
    few_labels: int = 150  # with fewer, the graph and the class means use only the first half of those components
    leading: int = 10  # components whose mean variance is the level above which the others are whitened
    whitening: float = 0.5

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
    supervision: float = 0.09  # the learners' weight against the clusters' 1, times √(labels per class − 1)
    table_supervision: float = 0.2  # a table's clusters follow its classes less often
    guidance: float = 0.7  # the weight of a trusted link
    label_weight: float = 3.0  # in a class mean, against an unlabelled row's 1
    metric_period: int = 3  # rounds
    metric_shrinkage: float = 0.5

    # Class sizes
    drift: float = 0.15  # the relative error that misplaced rows give to a class's estimated size
    even_exponent: float = -0.5
    uneven_exponent: float = 0.7  # below 1, since the neighbours' votes favour large classes already

    size_pull: float = 1.5  # in each round, towards the sizes that faultless learners find
    share_weight: float = 0.75  # of the logarithm of known class shares, in the final scores
    source_share_labels: float = 40  # the labels that a trusted source's class shares are worth

    # The learners, which see the labelled rows alone
    kernel_ridge: float = 0.3  # of the rows' variance
    linear_ridge: float = 0.3
    trees: int = 48

    # The pool, whose weights the labels can change. The learners are in the order kernel, linear, trees.
    guiding_weights: tuple[float, ...] = (0.7, 0.15, 0.15)
    table_guiding_weights: tuple[float, ...] = (0.45, 0.15, 0.4)
    pool: tuple[float, ...] = (1.0, 0.1, 0.05, 0.12)  # the clusters come first
    table_pool: tuple[float, ...] = (0.4, 0.4, 0.05, 0.25)
    self_support: float = 1.5  # that a label gives its own row in the rounds, in spreads, over ∛(labels per class)
    weight_doubt: float = 0.8  # the standard deviation of each weight, before the labels
    geometry_weights: tuple[float, float] = (0.6, 0.65)  # of the clusters and of the link
    columns_weights: tuple[float, float] = (0.4, 0.9)
    pairs_weights: tuple[float, float] = (1.0, 0.5)
    paired_row_weight: float = 1.0  # of what the source makes of the same object
    unlabeled_class_level: float = 0.5  # a learner's score for a class without labels, as a share of its usual best

    # Trust in a link
    benefit_of_doubt: float = 8.0  # log odds against wrong class names, over the square of the number of labels
    names_right: float = 0.8  # and those that hold with any number
    handicap: float = 0.9  # the log odds of accuracy by which a link may trail the target alone, and keep half its say
    least_lead: float = 0.013  # of the best alignment's fit over accidental and rival ones
    luck: float = 0.35  # which adds to that, over the root of the rows in the smaller domain
    least_presence: float = 0.33  # of a class without labels, as a share of its presence in the source

    # Shared columns
    shifted_above: float = 0.06  # the gap between two distribution functions, beyond noise, at which a column is mapped
    least_agreement: float = 0.1  # between a column's correlations in the two domains
    column_tree_share: float = 0.7  # the linear model has the rest
    column_leaf: int = 8

    # A source's resemblances
    trust_per_correlation: float = 2.0
    most_trust: float = 0.7
    mean_noise: float = 1.5  # the variance of the first estimate of a class mean, in units of that between classes


DEFAULTS = Settings()
