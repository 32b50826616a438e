// KHDA's block MMD and Laplacian system, equations (31) and (32), in its low-rank form.
//
// The MMD matrix is EEᵀ, with C + 1 columns in E. With G = K(BK + σI)⁻¹ and F₀ = G A²Y, Woodbury's identity gives
//
//     F = F₀ − GE (I/ρ + EᵀGE)⁻¹ EᵀF₀.
//
// Both A²Y and E combine the class indicators of the labelled and of the pseudo-labelled rows, so G is only ever
// applied to indicators, and a classifier is a (2C × C) mixture of the results. The kernel is block diagonal, so the
// source enters h* only by adding to EᵀGE and EᵀF₀.
#pragma once

#include <Eigen/LU>

#include "moves.hpp"

namespace sshda {

// The system solved for the class indicators of `labels`, in which −1 marks the rows that are in no class.
template <class T> struct Labeling {
    Ids labels;
    Vector<double> counts;
    Solution<T> solution;

    Index classes() const { return counts.size(); }

    // (This labelling's indicators)ᵀ G (the other's).
    Matrix<double> gram(const Labeling& other) const {
        Matrix<double> sums = Matrix<double>::Zero(classes(), classes());
        for (Index i = 0; i < labels.size(); ++i)
            if (labels[i] >= 0) sums.row(labels[i]) += other.solution.values.row(i).template cast<double>();
        return sums;
    }
};

template <class T> using Shared = std::shared_ptr<Labeling<T>>;

// Solves for several labellings together, each from its start, if it has one.
template <class T>
std::pair<std::vector<Shared<T>>, Report> solve_labelings(Resolvent<T>& resolvent, MovingRows<T>* moving,
                                                          const std::vector<Ids>& labels,
                                                          const std::vector<Shared<T>>& starts, Index C,
                                                          double tolerance, const Workers& workers) {
    require(starts.size() == labels.size(), "Each labelling needs a start, or None.");
    const Index n = resolvent.size(), basis = resolvent.basis_size(), cols = padded<T>(C * labels.size());
    std::vector<Shared<T>> results;
    std::vector<Move> moves;
    Matrix<T> V = Matrix<T>::Zero(n, cols);
    for (Index k = 0; k < Index(labels.size()); ++k) {
        require(labels[k].size() == n && labels[k].maxCoeff() < C, "Bad labels.");
        results.push_back(std::make_shared<Labeling<T>>(
            Labeling<T>{labels[k], Vector<double>::Zero(C), {Matrix<T>(basis, C), Matrix<T>(n, C)}}));
        for (Index i = 0; i < n; ++i) {
            const Index label = labels[k][i], before = starts[k] ? starts[k]->labels[i] : -1;
            if (label < 0) continue;
            V(i, k * C + label) = 1;
            ++results[k]->counts[label];
            if (moving && before >= 0 && label != before) moves.push_back({i, k * C + before, k * C + label});
        }
    }

    Solution<T> all{Matrix<T>(basis, cols), Matrix<T>(n, cols)};
    const auto for_each_part = [&](auto visit) {
        for (const auto part : {&Solution<T>::coefficients, &Solution<T>::values}) {
            const Index rows = (all.*part).rows();
            workers.for_work(64.0 * rows * cols).run_blocks(rows, [&](Index first, Index size, Index) {
                visit(part, (all.*part).middleRows(first, size), first, size);
            });
        }
    };
    for_each_part([&](auto part, auto block, Index first, Index size) {
        block.setZero();
        for (std::size_t k = 0; k < labels.size(); ++k)
            if (starts[k]) block.middleCols(k * C, C) = (starts[k]->solution.*part).middleRows(first, size);
    });

    const Index steps = moves.empty() ? 0 : moving->follow(moves, resolvent, all, tolerance, workers);
    Report report = resolvent.solve(V, all, tolerance, workers);
    report.steps += steps;
    for_each_part([&](auto part, auto block, Index first, Index size) {
        for (std::size_t k = 0; k < labels.size(); ++k)
            (results[k]->solution.*part).middleRows(first, size) = block.middleCols(k * C, C);
    });
    return {results, report};
}

// Turns class indicators into columns that average all their rows, then each class's; zero where a class is empty.
inline Matrix<double> averaging(const Vector<double>& counts) {
    Matrix<double> weights(counts.size(), counts.size() + 1);
    weights.col(0).setConstant(counts.sum() > 0 ? 1 / counts.sum() : 0);
    weights.rightCols(counts.size()) =
        Vector<double>((counts.array() > 0).select(counts.cwiseInverse(), 0)).asDiagonal();
    return weights;
}

// The same for labelled rows, whose first column weighs the classes alike: how many were labelled says nothing of them.
inline Matrix<double> balanced_averaging(const Vector<double>& counts) {
    Matrix<double> weights = averaging(counts);
    weights.col(0) = weights.rightCols(counts.size()).diagonal() / double((counts.array() > 0).count());
    return weights;
}

// All that h* needs of the source.
struct SourceTerms {
    Vector<double> counts;
    Matrix<double> EGE, EF;

    template <class T> SourceTerms(const Labeling<T>& source, const Vector<double>& risk) : counts(source.counts) {
        require(risk.size() == counts.size(), "Each class needs a risk weight.");
        const Matrix<double> E = balanced_averaging(counts), EG = E.transpose() * source.gram(source);
        EGE = EG * E;
        EF = EG * risk.asDiagonal();
    }
};

// The scores of h* on the source's own rows, given its means on the target: over all rows, then by class.
template <class T>
Matrix<double> aligned_scores(const Labeling<T>& source, const Vector<double>& risk, const Matrix<double>& target_means,
                              double rho) {
    const Index C = source.classes();
    require(target_means.rows() == C + 1 && target_means.cols() == C, "The means have the wrong shape.");
    const SourceTerms terms(source, risk);
    const Matrix<double> system = Matrix<double>::Identity(C + 1, C + 1) + rho * terms.EGE;
    Matrix<double> mixture =
        balanced_averaging(source.counts) * system.partialPivLu().solve(rho * (target_means - terms.EF));
    mixture.diagonal() += risk;
    return source.solution.values.template cast<double>() * mixture;
}

template <class T> class Classifier {
public:
    // h aligns the labelled rows with the pseudo-labelled ones; given a source, h* aligns that with all target rows.
    Classifier(Shared<T> labeled, Shared<T> guessed, const SourceTerms* source, const Vector<double>& risk, double rho)
        : labeled_(std::move(labeled)), guessed_(std::move(guessed)) {
        const Index C = labeled_->classes();
        require(risk.size() == C, "Each class needs a risk weight.");
        Matrix<double> weights(2 * C, C + 1), gram(2 * C, 2 * C);
        if (source) weights << -averaging(labeled_->counts + guessed_->counts).replicate(2, 1);
        else weights << balanced_averaging(labeled_->counts), -averaging(guessed_->counts);
        const Vector<double>& other_side = source ? source->counts : guessed_->counts;
        if (other_side.sum() == 0) weights.setZero();
        for (Index c = 0; c < C; ++c)
            if (other_side[c] == 0) weights.col(c + 1).setZero();

        gram << labeled_->gram(*labeled_), labeled_->gram(*guessed_), guessed_->gram(*labeled_),
            guessed_->gram(*guessed_);
        const Eigen::SparseMatrix<double> E = weights.sparseView();
        const Matrix<double> EG = E.transpose() * gram;
        Matrix<double> EGE = EG * E, EF = EG.leftCols(C) * risk.asDiagonal();
        if (source) {
            EGE += source->EGE;
            EF += source->EF;
        }
        const Matrix<double> system = Matrix<double>::Identity(C + 1, C + 1) + rho * EGE;
        Matrix<double> mixture = E * Matrix<double>(system.partialPivLu().solve(-rho * EF));
        mixture.diagonal() += risk;
        mixture_ = pad<T>(mixture.cast<T>());
    }

    // On the rows that were fitted.
    Matrix<T> scores(const Workers& workers) const { return mix(&Solution<T>::values, workers); }

    // Equations (33) and (34).
    Matrix<T> coefficients(const Workers& workers) const { return mix(&Solution<T>::coefficients, workers); }

    Index classes() const { return labeled_->classes(); }

private:
    // The result is padded.
    Matrix<T> mix(Matrix<T> Solution<T>::* part, const Workers& workers) const {
        const Matrix<T>&first = labeled_->solution.*part, &second = guessed_->solution.*part;
        const Index C = classes(), cols = mixture_.cols();
        Matrix<T> result(first.rows(), cols);
        workers.for_work(double(first.rows()) * mixture_.size())
            .run_blocks(first.rows(), [&](Index i, Index size, Index) {
                multiply(size, cols, C, strided<T>(first).at(i, 0), mixture_.data(), cols, &result(i, 0), cols);
                multiply(size, cols, C, strided<T>(second).at(i, 0), &mixture_(C, 0), cols, &result(i, 0), cols,
                         Update::add);
            });
        return result;
    }

    Shared<T> labeled_, guessed_;
    Matrix<T> mixture_;
};

}  // namespace sshda
