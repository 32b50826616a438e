// The matrix types of the core, and its one block size.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace sshda {

using Index = Eigen::Index;
template <class T> using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T> using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T> using View = Eigen::Ref<const Matrix<T>>;
template <class T> using Output = Eigen::Ref<Matrix<T>>;
template <class T> using Sparse = Eigen::SparseMatrix<T, Eigen::RowMajor, std::int64_t>;
using Ids = Vector<std::int64_t>;

// Pairs of rows are handled in square, row-major tiles that stay in the level 2 cache. The side is the same for every
// instruction set, so that ties fall alike on all of them.
inline constexpr Index kTile = 192;
inline constexpr Index kTileArea = kTile * kTile;
template <class T> using TileMap = Eigen::Map<Matrix<T>, 0, Eigen::OuterStride<kTile>>;
template <class T> using ConstTileMap = Eigen::Map<const Matrix<T>, 0, Eigen::OuterStride<kTile>>;

constexpr Index round_up(Index n, Index step) { return (n + step - 1) / step * step; }
constexpr Index block_count(Index n) { return (n + kTile - 1) / kTile; }
constexpr Index block_size(Index n, Index block) { return std::min(kTile, n - block * kTile); }

inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

// Uninitialised, aligned memory. A large buffer asks for huge pages: faulting in small ones costs as much as filling
// it.
template <class T> class Buffer {
public:
    explicit Buffer(Index size = 0) {
        constexpr std::size_t kHugePage = 2 << 20;
        const std::size_t bytes = size * sizeof(T);
        const std::align_val_t alignment{bytes >= kHugePage ? kHugePage : 64};
        data_ = {static_cast<T*>(::operator new(bytes, alignment)), Free{alignment}};
#ifdef MADV_HUGEPAGE
        if (bytes >= kHugePage) madvise(data_.get(), bytes, MADV_HUGEPAGE);
#endif
    }

    T* data() const { return data_.get(); }

private:
    struct Free {
        std::align_val_t alignment;
        void operator()(T* data) const { ::operator delete(data, alignment); }
    };
    std::unique_ptr<T, Free> data_;
};

}  // namespace sshda
