// The lower triangle of a symmetric matrix, in tiles, and the order in which threads visit them.
#pragma once

#include <optional>

#include "parallel.hpp"

namespace sshda {

constexpr Index tile_count(Index blocks) { return blocks * (blocks + 1) / 2; }

// Holds the first `kept` tiles, block row by block row.
template <class T> class TileStore {
public:
    explicit TileStore(Index kept) : kept_(kept), buffer_(kept * kTileArea) {}

    // Null if the tile is not kept. I ≥ J.
    T* operator()(Index I, Index J) const {
        const Index position = tile_count(I) + J;
        return position < kept_ ? buffer_.data() + position * kTileArea : nullptr;
    }

private:
    Index kept_;
    Buffer<T> buffer_;
};

// Calls visit(I, J, worker, wait) for each tile with I ≥ J. After wait(), the visit alone may write to what belongs to
// blocks I and J, and each block sees its visits in a fixed order.
//
// Round r of this tournament pairs the blocks with I + J ≡ r, so every block is in one tile of each round.
template <class Visit> void for_each_tile(Index blocks, const Workers& workers, Visit visit) {
    const Index slots = blocks / 2 + 1;
    Progress progress(blocks);
    workers.run(blocks * slots, [&](Index task, Index worker) {
        const Index round = task / slots, slot = task % slots;
        const Index a = ((round + 1) / 2 + slot) % blocks, b = (round / 2 - slot + blocks) % blocks;
        if (2 * slot + round % 2 > blocks) return;  // the pairs have met on the far side of the circle
        const Index I = std::max(a, b), J = std::min(a, b);
        const auto wait = [&] {
            progress.wait(I, round);
            progress.wait(J, round);
        };
        const Progress::Step first{progress, I};
        std::optional<Progress::Step> second;
        if (I != J) second.emplace(progress, J);
        visit(I, J, worker, wait);
    });
}

}  // namespace sshda
