// Exact order statistics of more values than fit in memory, by Floyd and Rivest's selection: a sample brackets the
// wanted rank, and one pass counts the values on either side and keeps the few between.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <vector>

#include "simd.hpp"

namespace sshda {

// What a pass saw of the positive values, around the bracket [low, high].
template <class T> struct Census {
    T low, high;
    Index total = 0, below = 0, at_low = 0, inside = 0, at_high = 0;
    std::vector<T> kept = {};  // every `stride`-th value strictly inside
    Index stride = 1;

    void count(const T* values, Index size) {
        for (Index j = 0; j < size; j += kLanes<T>) {
            const Packet<T> packet = load(values + j);
            const unsigned positive = less<T>(broadcast(T(0)), packet) & lanes_within<T>(size - j);
            const unsigned under = less<T>(packet, broadcast(low)) & positive;
            total += std::popcount(positive);
            below += std::popcount(under);
            for_each_bit(positive & ~under & ~less<T>(broadcast(high), packet), [&](Index lane) {
                const T value = values[j + lane];
                if (value == low) ++at_low;
                else if (value == high) ++at_high;
                else kept.push_back(value);
            });
        }
    }

    void merge(const Census& part, Index most) {
        total += part.total;
        below += part.below;
        at_low += part.at_low;
        at_high += part.at_high;
        for (const T value : part.kept)
            if ((inside++ & (stride - 1)) == 0) kept.push_back(value);
        for (; Index(kept.size()) > most; stride *= 2) {
            for (std::size_t i = 0; 2 * i < kept.size(); ++i) kept[i] = kept[2 * i];
            kept.resize((kept.size() + 1) / 2);
        }
    }
};

template <class T> T nth_smallest(std::vector<T>& values, Index rank) {
    std::nth_element(values.begin(), values.begin() + rank, values.end());
    return values[rank];
}

// The part of [low, high] in which `sample` says that the given quantile almost surely lies.
template <class T> Census<T> bracket(std::vector<T>& sample, double quantile, T low, T high) {
    const double size = sample.size(), margin = 1.75 * std::sqrt(size) + 1;
    const Index first = Index(std::floor(quantile * size - margin)), last = Index(quantile * size + margin);
    if (first >= 0) low = nth_smallest(sample, first);
    if (last < size) high = nth_smallest(sample, last);
    return {low, high};
}

// The two middle ones of the positive values, which are one and the same if their number is odd; zeros if there are
// none. take(census) makes a pass over all values, in which it keeps no more than it can afford.
template <class T, class Take> std::pair<T, T> middle_values(std::vector<T> sample, Take take) {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    Census<T> census = bracket(sample, 0.5, T(0), kInfinity);
    take(census);
    const auto select = [&](Index rank) {
        for (;; take(census)) {
            const Index within = rank - census.below - census.at_low;
            if (rank < census.below) census = {0, census.low};
            else if (within < 0) return census.low;
            else if (within >= census.inside + census.at_high) census = {census.high, kInfinity};
            else if (within >= census.inside) return census.high;
            else if (census.stride == 1) return nth_smallest(census.kept, within);
            else census = bracket(census.kept, double(within) / census.inside, census.low, census.high);
        }
    };
    const Index total = census.total;
    if (total == 0) return {0, 0};
    const T lower = select((total - 1) / 2);
    return {lower, select(total / 2)};
}

}  // namespace sshda
