// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), as flat arrays.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "parallel.hpp"

namespace sshda {

// Node i is a split if features[i] ≥ 0: a row goes to node next[i], or to next[i] + 1 if its feature exceeds values[i].
// Otherwise it gives the share values[i] to the class ~features[i], and the leaf goes on at node next[i], unless that is 0.
struct Forest {
    std::vector<std::int32_t> roots, features, next;
    std::vector<float> values;

    Index size() const { return features.size(); }

    Index add_node() {
        features.push_back(0), next.push_back(0), values.push_back(0);
        return size() - 1;
    }

    void append(const Forest& tree) {
        const Index shift = size();
        require(shift + tree.size() < std::numeric_limits<std::int32_t>::max(), "The forest is too large.");
        roots.push_back(shift);
        features.insert(features.end(), tree.features.begin(), tree.features.end());
        values.insert(values.end(), tree.values.begin(), tree.values.end());
        for (const auto node : tree.next) next.push_back(node ? node + shift : 0);
    }
};

struct Growth {
    Index classes, trees, folds;
    Index tried;      // features at each split
    Index least;      // rows in a node that may be split
    Index most_rows;  // in a tree, which draws them at random
    std::uint64_t seed;
};

class TreeGrower {
public:
    // `columns` has a row for each feature.
    TreeGrower(const View<float>& columns, const Ids& labels, const Vector<float>& weights, const Growth& growth,
               Index number)
        : columns_(columns),
          growth_(growth),
          random_(growth.seed * 1'000'003 + number),
          order_(columns.rows()),
          total_(growth.classes),
          right_(kLists * growth.classes) {
        std::iota(order_.begin(), order_.end(), 0);
        for (Index i = 0; i < labels.size(); ++i)
            if (labels.size() <= growth.most_rows || Index(random_() % labels.size()) < growth.most_rows)
                rows_.push_back({std::int32_t(i), std::int32_t(labels[i]), weights[i]});
    }

    Forest grow(const Ids& folds, Index omitted) {
        std::erase_if(rows_, [&](const Row& row) { return folds[row.id] == omitted; });
        tried_.resize(rows_.size()), best_.resize(rows_.size()), moved_.resize(rows_.size());
        std::vector<Span> open{{tree_.add_node(), 0, Index(rows_.size()), 0}};
        while (!open.empty()) {
            Span span = open.back();
            open.pop_back();
            count_classes(span);
            if (present_.size() < 2 || span.size < growth_.least || !split(span)) {
                make_leaf(span.node);
                continue;
            }
            const Index left = partition(span), child = tree_.add_node();
            tree_.add_node();
            tree_.next[span.node] = child;
            open.push_back({child + 1, span.first + left, span.size - left, span.constants});
            open.push_back({child, span.first, left, span.constants});
        }
        return std::move(tree_);
    }

private:
    static constexpr Index kLists = 4;  // of sums by class, so that consecutive rows do not wait for each other

    struct Row {
        std::int32_t id, label;
        float weight;
    };
    struct Span {
        Index node, first, size;
        Index constants;  // this many features, at the front of `order_`, are known not to vary here
    };

    void count_classes(const Span& span) {
        for (const auto label : present_) total_[label] = 0;
        present_.clear();
        for (Index i = span.first; i < span.first + span.size; ++i) {
            if (total_[rows_[i].label] == 0) present_.push_back(rows_[i].label);
            total_[rows_[i].label] += rows_[i].weight;
        }
    }

    // Tries one random threshold on each of a few features that vary, and keeps the purest. `best_` gets its values.
    bool split(Span& span) {
        const Row* rows = rows_.data() + span.first;
        const Index width = order_.size();
        float purest = -1;
        for (Index at = span.constants; at < width && at - span.constants < growth_.tried; ++at) {
            const std::uint64_t bits = random_();
            std::swap(order_[at], order_[at + ((bits >> 32) * (width - at) >> 32)]);
            const float* column = columns_.row(order_[at]).data();
            for (Index i = 0; i < span.size; ++i) tried_[i] = column[rows[i].id];
            const Eigen::Map<const Vector<float>> values(tried_.data(), span.size);
            const float low = values.minCoeff(), high = values.maxCoeff();
            if (low == high) {
                std::swap(order_[at], order_[span.constants++]);
                continue;
            }
            float threshold = low + (high - low) * float(bits & 0xffffff) * 0x1p-24f;
            if (!(threshold < high)) threshold = low;
            if (const float found = purity(rows, span.size, threshold); found > purest) {
                purest = found;
                tree_.features[span.node] = order_[at], tree_.values[span.node] = threshold;
                tried_.swap(best_);
            }
        }
        return purest >= 0;
    }

    // Σ weight² / Σ weight over the classes, on each side: the larger, the less is Gini's impurity.
    float purity(const Row* rows, Index size, float threshold) {
        for (Index i = 0; i < size; ++i)
            right_[rows[i].label * kLists + i % kLists] += rows[i].weight * float(int(tried_[i] > threshold));
        float sums[2]{1e-30f, 1e-30f}, squares[2]{};
        for (const auto label : present_) {
            float* lists = &right_[label * kLists];
            const float right = std::accumulate(lists, lists + kLists, 0.f), left = std::max(total_[label] - right, 0.f);
            std::fill_n(lists, kLists, 0.f);
            sums[0] += left, squares[0] += left * left, sums[1] += right, squares[1] += right * right;
        }
        return squares[0] / sums[0] + squares[1] / sums[1];
    }

    Index partition(const Span& span) {
        Row* rows = rows_.data() + span.first;
        Index left = 0, right = 0;
        for (Index i = 0; i < span.size; ++i) {
            const bool goes_right = best_[i] > tree_.values[span.node];
            moved_[right] = rows[left] = rows[i];
            right += goes_right, left += !goes_right;
        }
        std::copy_n(moved_.begin(), right, rows + left);
        return left;
    }

    void make_leaf(Index node) {
        float sum = 0;
        for (const auto label : present_) sum += total_[label];
        tree_.features[node] = ~0, tree_.values[node] = 0;  // all that a tree without rows says
        for (const auto label : present_) {
            if (label != present_.front()) {
                const Index more = tree_.add_node();
                tree_.next[node] = more, node = more;
            }
            tree_.features[node] = ~label, tree_.values[node] = total_[label] / sum;
        }
    }

    const View<float>& columns_;
    const Growth& growth_;
    std::mt19937_64 random_;
    std::vector<std::int32_t> order_, present_;
    std::vector<float> total_, right_, tried_, best_;
    std::vector<Row> rows_, moved_;
    Forest tree_;
};

// Tree t never sees the rows whose fold is t % growth.folds, so it can be tested on them.
inline Forest grow_forest(const View<float>& columns, const Ids& labels, const Vector<float>& weights, const Ids& folds,
                          const Growth& growth, const Workers& workers) {
    const Index n = columns.cols();
    require(n > 0 && labels.size() == n && weights.size() == n && folds.size() == n, "The shapes do not match.");
    require(labels.minCoeff() >= 0 && labels.maxCoeff() < growth.classes && weights.minCoeff() > 0 && growth.folds > 0,
            "Every row needs a class and a positive weight.");
    std::vector<Forest> trees(growth.trees);
    workers.for_work(500.0 * n * growth.trees * growth.tried).run(growth.trees, [&](Index t, Index) {
        trees[t] = TreeGrower(columns, labels, weights, growth, t).grow(folds, t % growth.folds);
    });
    Forest forest;
    for (const Forest& tree : trees) forest.append(tree);
    return forest;
}

// The same arrays, read in place.
struct ForestView {
    using Integers = Eigen::Ref<const Vector<std::int32_t>>;
    Integers roots, features, next;
    Eigen::Ref<const Vector<float>> values;

    // Whether every walk stays within the arrays, `width` features and `classes` classes, and ends.
    bool is_sound(Index width, Index classes) const {
        const Index size = features.size();
        if (next.size() != size || values.size() != size || roots.size() == 0) return false;
        for (Index i = 0; i < size; ++i) {
            const bool splits = features[i] >= 0;
            if (splits ? features[i] >= width : ~features[i] >= classes) return false;
            if ((splits || next[i] != 0) && (next[i] <= i || next[i] >= size - splits)) return false;
        }
        return roots.minCoeff() >= 0 && roots.maxCoeff() < size;
    }

    // The mean of the trees' class shares. The forest must be sound.
    void vote(const View<float>& X, Output<float> shares, const Workers& workers) const {
        workers.for_work(1000.0 * X.rows() * roots.size()).run_blocks(X.rows(), [&](Index first, Index size, Index) {
            shares.middleRows(first, size).setZero();
            for (const auto root : roots) {
                // All rows take a step in turn, so that their waits for memory overlap.
                std::int32_t nodes[kTile], walking[kTile];
                std::fill_n(nodes, size, root);
                std::iota(walking, walking + size, 0);
                for (Index count = features[root] >= 0 ? size : 0; count > 0;) {
                    Index left = 0;
                    for (Index k = 0; k < count; ++k) {
                        const auto i = walking[k], node = nodes[i];
                        nodes[i] = next[node] + (X(first + i, features[node]) > values[node]);
                        walking[left] = i, left += features[nodes[i]] >= 0;
                    }
                    count = left;
                }
                for (Index i = 0; i < size; ++i)
                    for (auto node = nodes[i]; features[node] < 0; node = next[node]) {
                        shares(first + i, ~features[node]) += values[node];
                        if (next[node] == 0) break;
                    }
            }
            shares.middleRows(first, size) /= float(roots.size());
        });
    }
};

}  // namespace sshda
