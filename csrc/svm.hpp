// One-versus-rest linear SVMs on the Gram matrix of a few rows, which costs nothing for their width.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>

#include "parallel.hpp"

namespace sshda {

// The problem of scikit-learn's LinearSVC() (squared hinge, a penalised intercept), by dual coordinate descent. Each
// row's entry in `ridges` is 1 / 2C for its cost C.
// Row c of the result holds the signed multipliers a of class c, whose score is Σ aᵢ (xᵢ·x + 1).
inline Matrix<double> svm_multipliers(const View<double>& gram, const Ids& labels, const Vector<double>& ridges,
                                      Index classes, const Workers& workers) {
    constexpr double kTolerance = 1e-5;
    constexpr int kMaxSweeps = 2000;
    const Index n = labels.size();
    require(gram.rows() == n && gram.cols() == n, "The Gram matrix must have a row and a column for each label.");
    require(ridges.size() == n, "Each row needs a ridge.");
    Matrix<double> Q = gram.array() + 1;
    Q.diagonal() += ridges;
    Matrix<double> multipliers = Matrix<double>::Zero(classes, n);
    workers.for_work(100.0 * classes * n * n).run(classes, [&](Index c, Index) {
        Eigen::RowVectorXd a = Eigen::RowVectorXd::Zero(n), outputs = a;
        std::vector<Index> order(n);
        std::iota(order.begin(), order.end(), 0);
        std::minstd_rand random;
        for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
            for (Index i = 1; i < n; ++i) std::swap(order[i], order[random() % (i + 1)]);
            double violation = 0;
            for (const Index i : order) {
                const double sign = labels[i] == c ? 1 : -1;
                const double change = sign * std::max(0.0, sign * (a[i] + (sign - outputs[i]) / Q(i, i))) - a[i];
                if (change == 0) continue;
                a[i] += change;
                outputs += change * Q.row(i);
                violation = std::max(violation, std::abs(change) * Q(i, i));
            }
            if (violation < kTolerance) break;
        }
        multipliers.row(c) = a;
    });
    return multipliers;
}

}  // namespace sshda
