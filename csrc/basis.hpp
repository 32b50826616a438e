// Fixed rows against which queries are compared, a tile at a time: the whole query-by-basis matrix is never held.
#pragma once

#include "neighbors.hpp"

namespace sshda {

template <class T> class Basis {
public:
    Basis(const Input<T>& X, const Workers& workers) : frame_(X), rows_(X, frame_, workers) {}

    Index size() const { return rows_.size(); }
    T scale() const { return frame_.scale; }

    // result = K(queries, basis)
    void kernel(const Input<T>& queries, double bandwidth, Output<T> result, const Workers& workers) const {
        visit(queries, 64, workers, [&](T* tile, const Rows<T>& block, Index first, Index J) {
            exponentiate(tile, block.size(), height(J), gamma_for(bandwidth, frame_));
            result.block(first, J * kTile, block.size(), height(J)) = TileMap<T>(tile, block.size(), height(J));
        });
    }

    // result = K(queries, basis) coefficients, both padded.
    void expand(const Input<T>& queries, double bandwidth, const View<T>& coefficients, Output<T> result,
                const Workers& workers) const {
        std::vector<Index> zeros(block_count(size()));  // leading columns to skip, as when the matrix is triangular
        for (Index J = 1; J < Index(zeros.size()); ++J)
            while (zeros[J] + kLanes<T> < result.cols() &&
                   coefficients.block(J * kTile, zeros[J], height(J), kLanes<T>).isZero(0))
                zeros[J] += kLanes<T>;
        visit(queries, coefficients.cols(), workers, [&](T* tile, const Rows<T>& block, Index first, Index J) {
            exponentiate(tile, block.size(), height(J), gamma_for(bandwidth, frame_));
            multiply(block.size(), result.cols() - zeros[J], height(J), Strided<T>{tile, kTile, 1}.cached(),
                     coefficients.row(J * kTile).data() + zeros[J], coefficients.outerStride(),
                     &result(first, zeros[J]), result.outerStride(), J ? Update::add : Update::assign);
        });
    }

    // Offers the basis, whose rows `numbering` numbers, to the lists of the queries, none of which may repeat.
    void search(const Input<T>& queries, const Input<T>& numbering, bool skip_self, Neighbors<T>& neighbors,
                const Workers& workers) const {
        visit(queries, 0, workers, [&](T* tile, const Rows<T>& block, Index first, Index J) {
            const Input<T> asking = queries.slice(first, block.size());
            neighbors.template offer<false>(tile, {block, 0, asking}, {rows_, J, numbering}, skip_self);
        });
    }

private:
    Index height(Index block) const { return block_size(size(), block); }

    template <class Use> void visit(const Input<T>& queries, double work, const Workers& workers, Use use) const {
        require(queries.cols == rows_.width() && queries.is_sparse() == rows_.is_sparse(),
                "The queries must have the width and the format of the basis.");
        const Workers team = workers.for_work(double(queries.rows) * size() * (work + rows_.pair_work()));
        const Scratch<T> tiles(team, kTileArea);
        const Index step = std::min(kTile, round_up((queries.rows - 1) / team.threads + 1, kStrip));
        team.run((queries.rows + step - 1) / step, [&](Index task, Index worker) {
            const Index first = task * step, count = std::min(step, queries.rows - first);
            const Rows<T> block(queries.slice(first, count), frame_);
            for (Index J = 0; J < block_count(size()); ++J) {
                block.distances(0, rows_, J, tiles[worker]);
                use(tiles[worker], block, first, J);
            }
        });
    }

    Frame<T> frame_;
    Rows<T> rows_;
};

}  // namespace sshda
