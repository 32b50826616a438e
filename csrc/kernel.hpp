// The Gaussian kernel of a set of rows, as an operator.
//
// One symmetric product gives the distances, the neighbours, the median and the kernel. Tiles are kept while they fit
// the budget and recomputed when they do not, so any number of rows needs only O(n) memory.
#pragma once

#include <random>

#include "median.hpp"
#include "neighbors.hpp"
#include "tiles.hpp"

namespace sshda {

template <class T> class Kernel {
public:
    // Until `set_bandwidth`, the tiles hold squared distances.
    Kernel(const Input<T>& X, Index kept_tiles, const Workers& workers)
        : frame_(X),
          rows_(X, frame_, workers),
          blocks_(block_count(X.rows)),
          kept_tiles_(std::clamp(kept_tiles, Index(0), tile_count(blocks_))),
          tiles_(kept_tiles_) {}

    Index size() const { return rows_.size(); }
    T scale() const { return frame_.scale; }
    bool is_whole() const { return kept_tiles_ == tile_count(blocks_); }

    // The first pass: fills the kept tiles, finds each row's neighbours and samples the distances.
    Neighbors<T> survey(Index n_neighbors, Metric metric, const Workers& workers) {
        require(gamma_ == 0 && n_neighbors >= 0 && n_neighbors < size(), "Too many neighbours, or surveyed too late.");
        const double pairs = 0.5 * size() * size(), share = std::min(std::pow(pairs, 2.0 / 3), 1e6) / pairs;
        const Input<T> numbering{size()};
        Neighbors<T> neighbors(size(), n_neighbors, metric);
        std::mutex mutex;
        if (is_whole() && !is_filled_ && blocks_ < 4 * workers.threads) fill(workers);
        visit(workers, 64, [&](const T* tile, Index I, Index J, Index, auto wait) {
            const RowBlock<T> a{rows_, I, numbering}, b{rows_, J, numbering};
            std::minstd_rand random(1 + I * blocks_ + J);
            std::vector<T> sample;
            const double wanted = share * a.size() * b.size() / (I == J ? 2 : 1);
            for (double drawn = (random() % 1024) / 1024.0; drawn < wanted; ++drawn) {
                const Index i = (random() >> 15) * a.size() >> 16, j = (random() >> 15) * b.size() >> 16;
                if (tile[i * kTile + j] > 0) sample.push_back(tile[i * kTile + j]);
            }
            if (n_neighbors) {
                wait();
                if (I == J) neighbors.template offer<false>(tile, a, b, true);
                else neighbors.template offer<true>(tile, a, b, false);
            }
            std::lock_guard lock(mutex);
            sample_.insert(sample_.end(), sample.begin(), sample.end());
        });
        return neighbors;
    }

    // The exact median of the non-zero distances between rows, or 0. It follows `survey`.
    double median(const Workers& workers) {
        require(gamma_ == 0, "The distances are gone.");
        const auto [lower, upper] = middle_values<T>(std::move(sample_), [&](Census<T>& census) {
            std::mutex mutex;
            visit(workers, 16, [&](const T* tile, Index I, Index J, Index, auto) {
                Census<T> part{census.low, census.high};
                for (Index i = 0; i < height(I); ++i) part.count(tile + i * kTile, I == J ? i : height(J));
                std::lock_guard lock(mutex);
                census.merge(part, (1 << 18) + 128 * size());
            });
        });
        return (std::sqrt(double(lower)) + std::sqrt(double(upper))) / 2 / frame_.scale;
    }

    void set_bandwidth(double bandwidth, const Workers& workers) {
        require(gamma_ == 0 && bandwidth > 0, "The bandwidth is set once, to a positive number.");
        gamma_ = std::max(gamma_for(bandwidth, frame_), std::numeric_limits<double>::min());
        if (!is_filled_) return;
        workers.for_work(32.0 * kept_tiles_ * kTileArea).run(blocks_, [&](Index task, Index) {
            const Index I = blocks_ - 1 - task;
            for (Index J = 0; J <= I && tiles_(I, J); ++J) exponentiate(tiles_(I, J), height(I), height(J), gamma_);
        });
    }

    // K V, for a padded V. Each tile is read once and serves both of the blocks that it joins.
    Matrix<T> times(const Matrix<T>& V, const Workers& workers) {
        const Index cols = V.cols();
        Matrix<T> result = Matrix<T>::Zero(size(), cols);
        const Scratch<T> parts(workers, 2 * kTile * cols);
        visit(workers, 2.0 * cols, [&](const T* tile, Index I, Index J, Index worker, auto wait) {
            Eigen::Map<Matrix<T>> down(parts[worker], height(I), cols),
                up(parts[worker] + kTile * cols, height(J), cols);
            const Strided<T> K{tile, kTile, 1};
            multiply(height(I), cols, height(J), K, &V(J * kTile, 0), cols, down.data(), cols);
            if (I != J)
                multiply(height(J), cols, height(I), K.transposed().cached(), &V(I * kTile, 0), cols, up.data(), cols);
            wait();
            result.middleRows(I * kTile, height(I)) += down;
            if (I != J) result.middleRows(J * kTile, height(J)) += up;
        });
        return result;
    }

    // K[:, chosen], for sorted row numbers.
    void columns(const Ids& chosen, Output<T> result, const Workers& workers) {
        const auto within = [&](Index block) {
            const auto from = [&](Index row) {
                return std::lower_bound(chosen.begin(), chosen.end(), row) - chosen.begin();
            };
            return std::pair<Index, Index>(from(block * kTile), from(block * kTile + height(block)));
        };
        visit(workers, 64.0 * chosen.size() / size(), [&](const T* tile, Index I, Index J, Index, auto) {
            const auto copy = [&](Strided<T> K, Index rows, Index cols) {
                const auto [first, last] = within(cols);
                for (Index i = 0; i < height(rows); ++i)
                    for (Index k = first; k < last; ++k)
                        result(rows * kTile + i, k) = *K.at(i, chosen[k] - cols * kTile).data;
            };
            copy({tile, kTile, 1}, I, J);
            if (I != J) copy({tile, 1, kTile}, J, I);
        });
    }

    void write(Output<T> result, const Workers& workers) {
        visit(workers, 64, [&](const T* tile, Index I, Index J, Index, auto) {
            result.block(I * kTile, J * kTile, height(I), height(J)) = ConstTileMap<T>(tile, height(I), height(J));
            if (I != J)
                transpose(tile, kTile, height(I), height(J), &result(J * kTile, I * kTile), result.outerStride());
        });
    }

    // Block J of the columns, as size() rows kTile apart. All tiles must be kept.
    void write_strip(Index J, T* strip) const {
        require(is_whole() && is_filled_, "The kernel is not held whole.");
        TileMap<T>(strip + height(J), size(), padded<T>(height(J)) - height(J)).setZero();
        for (Index I = 0; I < blocks_; ++I)
            if (I < J) transpose(tiles_(J, I), kTile, height(J), height(I), strip + I * kTileArea, kTile);
            else
                TileMap<T>(strip + I * kTileArea, height(I), height(J)) =
                    ConstTileMap<T>(tiles_(I, J), height(I), height(J));
    }

private:
    Index height(Index block) const { return block_size(size(), block); }

    // With few blocks, threads that visit the tiles in turn would mostly wait for each other. The cheap tiles, on the
    // diagonal, come last.
    void fill(const Workers& workers) {
        std::vector<std::pair<Index, Index>> order;
        for (Index gap = blocks_ - 1; gap >= 0; --gap)
            for (Index I = gap; I < blocks_; ++I) order.emplace_back(I, I - gap);
        workers.for_work(0.5 * size() * size() * rows_.pair_work()).run(order.size(), [&](Index task, Index) {
            const auto [I, J] = order[task];
            rows_.distances(I, rows_, J, tiles_(I, J));
        });
        is_filled_ = true;
    }

    // Calls use(tile, I, J, worker, wait), which does about `work` multiply-adds for each pair, as `for_each_tile`
    // does.
    template <class Use> void visit(const Workers& workers, double work, Use use) {
        const Workers team =
            workers.for_work(0.5 * size() * size() * (work + (is_whole() && is_filled_ ? 0 : rows_.pair_work())));
        const Scratch<T> spare(team, is_whole() ? 0 : kTileArea);
        for_each_tile(blocks_, team, [&](Index I, Index J, Index worker, auto wait) {
            T* tile = tiles_(I, J);
            if (!tile || !is_filled_) {
                tile = tile ? tile : spare[worker];
                rows_.distances(I, rows_, J, tile);
                if (gamma_ > 0) exponentiate(tile, height(I), height(J), gamma_);
            }
            use(tile, I, J, worker, wait);
        });
        is_filled_ = true;
    }

    Frame<T> frame_;
    Rows<T> rows_;
    Index blocks_, kept_tiles_;
    TileStore<T> tiles_;
    std::vector<T> sample_;
    double gamma_ = 0;
    bool is_filled_ = false;
};

}  // namespace sshda
