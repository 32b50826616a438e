// Rotating one cloud onto another, by turns of entropic transport and Procrustes' rotation. Only a strip of the plan
// exists at any time.
#pragma once

#include "product.hpp"

namespace sshda {

// Weighted points of unit length.
struct Cloud {
    View<float> points;
    Eigen::Ref<const Vector<float>> weights;
};

struct Schedule {
    Index rounds;
    float first_steps, last_steps;          // towards an orthogonal map; with few, only the strongest directions count
    float first_sharpness, last_sharpness;  // of the plan
    float firmness;                         // with which each source point holds to its weight: 1 is Sinkhorn's scaling
};

// What one start becomes.
struct Alignment {
    Matrix<float> cross;    // Σ plan(i, j) target[i]ᵀ source[j]
    Vector<float> ratios;   // of each class's share in the target to that in the source
    Matrix<float> chances;  // of each class, for each target point
    float strain = 0;       // the divergence of what the source's points receive from what they should
};

class Aligner {
public:
    // `classes` holds each source point's class shares, and `pull` is added to the cross moment in every round.
    Aligner(const Cloud& target, const Cloud& source, const View<float>& classes, const View<float>& pull)
        : target_(target),
          source_(source),
          classes_(classes),
          pull_(pull),
          keys_(pad<float>(source.points.transpose())),
          points_(pad<float>(source.points)),
          padded_classes_(pad<float>(classes)),
          shares_((classes.transpose() * source.weights).array() + 1e-9f) {
        require(target.weights.size() == target.points.rows() && source.weights.size() == source.points.rows() &&
                    classes.rows() == source.points.rows() && pull.rows() == target.points.cols() &&
                    pull.cols() == source.points.cols() && target.points.size() > 0 && classes.size() > 0,
                "The shapes do not match.");
    }

    // The class shares follow the plan's as far as `freedom`, from 0 to 1, and otherwise stay at `ratios`.
    Alignment align(const View<float>& cross, const Vector<float>& ratios, float freedom, const Schedule& schedule,
                    const Workers& workers) const {
        Alignment result{cross, ratios};
        Vector<float> potentials = Vector<float>::Zero(classes_.rows());
        for (Index round = 0; round < schedule.rounds; ++round) {
            const float done = schedule.rounds > 1 ? float(round) / (schedule.rounds - 1) : 1;
            const float steps = std::lerp(schedule.first_steps, schedule.last_steps, done);
            const float sharpness =
                schedule.first_sharpness * std::pow(schedule.last_sharpness / schedule.first_sharpness, done);
            const Vector<float> wanted = source_.weights.cwiseProduct(classes_ * result.ratios);
            if (round + 1 == schedule.rounds) result.chances.resize(target_.points.rows(), padded_classes_.cols());

            const Vector<float> received = transport(rotation(result.cross + pull_, std::lround(steps)), sharpness,
                                                     potentials.array() + wanted.array().log(), result, workers);
            const Vector<float> excess = ((received.array() + 1e-12f) / wanted.array()).log();
            potentials = schedule.firmness * (potentials - excess);
            result.strain = received.dot(excess);
            const Vector<float> found = (classes_.transpose() * received).cwiseQuotient(shares_);
            result.ratios = (found.array() + 0.02f).pow(freedom) * ratios.array().pow(1 - freedom);
            result.ratios /= result.ratios.dot(shares_);
        }
        return result;
    }

private:
    static constexpr Index kRows = 32;

    static Matrix<float> times(Strided<float> a, Index rows, const Matrix<float>& padded_b) {
        return product(a.cached(), rows, padded_b, Workers{});
    }

    // Newton and Schulz's steps, each of which brings the small singular values 1.5 times nearer to 1. It is padded.
    static Matrix<float> rotation(const Matrix<float>& cross, Index steps) {
        const Index width = cross.cols();
        Matrix<float> map = pad<float>(cross / std::max(cross.norm(), 1e-30f));
        const auto gram = [&] { return times(strided<float>(map).transposed(), width, map); };
        map /= std::sqrt(std::max(gram().norm(), 1e-30f));
        for (Index step = 0; step < steps; ++step) {
            Matrix<float> factor = -0.5f * gram();
            factor.diagonal().array() += 1.5f;
            map = times(strided<float>(map), map.rows(), factor);
        }
        return map;
    }

    // Each target point sends its weight to the source's points in proportion to exp(sharpness cosine + offset). This
    // sets the cross moment, and the chances if they have room, and returns what each source point receives.
    Vector<float> transport(const Matrix<float>& map, float sharpness, const Vector<float>& offsets, Alignment& result,
                            const Workers& workers) const {
        const Index n = target_.points.rows(), m = offsets.size(), rank = keys_.rows(), wide = keys_.cols();
        const Strided<float> points = strided(target_.points).cached();
        Matrix<float> queries = times(points, n, map), images(n, points_.cols());
        Matrix<float> received = Matrix<float>::Zero(block_count(n), m);
        const Workers team = workers.for_work(double(n) * m * (2 * rank + 32));
        const Scratch<float> strips(team, kRows * wide);
        const Vector<float> powers = offsets.array() - offsets.maxCoeff() - sharpness;

        team.run_blocks(n, [&](Index begin, Index size, Index worker) {
            float* strip = strips[worker];
            for (Index first = begin; first < begin + size; first += kRows) {
                const Index rows = std::min(kRows, begin + size - first);
                for (Index i = first; i < first + rows; ++i)
                    queries.row(i) *= sharpness / std::max(queries.row(i).norm(), 1e-12f);
                multiply(rows, wide, rank, strided<float>(queries).at(first, 0).cached(), keys_.data(), wide, strip, wide);
                for (Index i = 0; i < rows; ++i) {
                    Eigen::Map<Eigen::Array<float, 1, Eigen::Dynamic>> shares(strip + i * wide, m);
                    shares = (shares + powers.transpose().array()).max(-60.f).exp();  // subnormals would be slow
                    shares *= 1 / shares.sum();
                    received.row(begin / kTile).array() += target_.weights[first + i] * shares;
                }
                const auto average = [&](const Matrix<float>& values, Matrix<float>& means) {
                    multiply(rows, values.cols(), m, Strided<float>{strip, wide, 1}.cached(), values.data(),
                             values.cols(), &means(first, 0), means.cols());
                };
                average(points_, images);
                if (result.chances.size()) average(padded_classes_, result.chances);
            }
        });
        images.array().colwise() *= target_.weights.array();
        result.cross = times(points.transposed(), target_.points.cols(), images).leftCols(rank);
        return received.colwise().sum();
    }

    const Cloud &target_, &source_;
    const View<float>&classes_, &pull_;
    const Matrix<float> keys_, points_, padded_classes_;
    const Vector<float> shares_;
};

}  // namespace sshda
