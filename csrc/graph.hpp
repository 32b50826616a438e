// Neighbour graphs, their Laplacians, and the sparse part of KHDA's system.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "types.hpp"

namespace sshda {

// Joins two rows if either chose the other, by their similarity if that is positive.
template <class T> Sparse<T> affinity(const View<std::int64_t>& ids, const View<T>& similarities) {
    const Index n = ids.rows();
    require(similarities.rows() == n && similarities.cols() == ids.cols() && (ids.array() < n).all(),
            "Bad neighbours.");
    Sparse<T> chosen(n, n);
    chosen.reserve(ids.size());
    std::vector<std::pair<Index, T>> edges;
    for (Index i = 0; i < n; ++i) {
        edges.clear();
        for (Index k = 0; k < ids.cols(); ++k)
            if (ids(i, k) >= 0 && similarities(i, k) > 0) edges.emplace_back(ids(i, k), similarities(i, k));
        std::sort(edges.begin(), edges.end());
        chosen.startVec(i);
        for (const auto& [j, weight] : edges) chosen.insertBack(i, j) = weight;
    }
    chosen.finalize();
    return chosen.cwiseMax(Sparse<T>(chosen.transpose()));
}

template <class T> Sparse<T> diagonal(const Vector<T>& values) { return Sparse<T>(values.asDiagonal()); }

// D − W
template <class T> Sparse<T> laplacian(const Sparse<T>& W) {
    require(W.rows() == W.cols(), "The affinity matrix must be square.");
    return diagonal<T>(W * Vector<T>::Ones(W.cols())) - W;
}

// B = A² + weight L, where A² holds the `risk` of each labelled row's class. The system is (BK + σI) Z = V.
template <class T> struct Penalty {
    Sparse<T> B;
    double sigma;
    Vector<bool> is_labeled;

    // With `normalize`, L is first divided by its Frobenius norm.
    Penalty(const Sparse<T>& W, const Ids& labels, const Vector<double>& risk, double weight, bool normalize,
            double ridge)
        : B(laplacian(W)), sigma(ridge), is_labeled(labels.array() >= 0) {
        require(labels.size() == B.rows() && is_labeled.any() && sigma > 0, "Bad labels or sigma.");
        require(labels.maxCoeff() < risk.size() && (risk.array() >= 0).all(), "Each class needs a risk weight.");
        const double norm = B.coeffs().template cast<double>().matrix().norm();
        B *= T(normalize && norm > 0 ? weight / norm : weight);
        B += diagonal<T>(labels.unaryExpr([&](std::int64_t label) { return label < 0 ? T(0) : T(risk[label]); }));
        B.prune(T(0));
    }

    // The components of the graph that hold no labelled row. Their indicators span the null space of B.
    std::vector<std::vector<Index>> unlabeled_components() const {
        std::vector<std::vector<Index>> components;
        std::vector<bool> seen(B.rows());
        for (Index start = 0; start < B.rows(); ++start) {
            if (seen[start]) continue;
            std::vector<Index> rows{start};
            seen[start] = true;
            for (std::size_t next = 0; next < rows.size(); ++next)
                for (typename Sparse<T>::InnerIterator edge(B, rows[next]); edge; ++edge)
                    if (!seen[edge.col()]) {
                        seen[edge.col()] = true;
                        rows.push_back(edge.col());
                    }
            if (!is_labeled(rows).any()) components.push_back(std::move(rows));
        }
        return components;
    }
};

}  // namespace sshda
