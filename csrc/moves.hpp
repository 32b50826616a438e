// With many classes, the same few rows go back and forth between them, round after round. Solving once for each such
// row is then cheaper than solving again for every class that gained or lost one.
#pragma once

#include <map>
#include <set>

#include "resolvent.hpp"

namespace sshda {

// A 1 of the right-hand side goes from one column to another.
struct Move {
    Index row, from, to;
};

template <class T> class MovingRows {
public:
    explicit MovingRows(Index capacity) : capacity_(capacity) {}

    // Brings `solution` up to date with the moves, if that is worth it, and returns the products with K that it took.
    Index follow(const std::vector<Move>& moves, Resolvent<T>& resolvent, Solution<T>& solution, double tolerance,
                 const Workers& workers) {
        std::set<Index> fresh, columns;
        for (const Move& move : moves) {
            if (!places_.contains(move.row)) fresh.insert(move.row);
            columns.insert({move.from, move.to});
        }
        if (fresh.size() > kWorthRows * columns.size() || Index(places_.size() + fresh.size()) > capacity_) return 0;
        require(resolvent.basis_size() == resolvent.size(), "Only an exact solver can follow single rows.");
        const Index steps = fresh.empty() ? 0 : add(fresh, resolvent, tolerance, workers);

        std::vector<Place> places;
        for (const Move& move : moves) places.push_back(places_[move.row]);
        const Index n = resolvent.size();
        workers.for_work(64.0 * n * moves.size()).run_blocks(n, [&](Index first, Index size, Index) {
            for (const auto part : {&Solution<T>::coefficients, &Solution<T>::values})
                for (Index i = first; i < first + size; ++i)
                    for (std::size_t k = 0; k < moves.size(); ++k) {
                        const T value = (solved_[places[k].batch].*part)(i, places[k].column);
                        (solution.*part)(i, moves[k].from) -= value;
                        (solution.*part)(i, moves[k].to) += value;
                    }
        });
        return steps;
    }

private:
    static constexpr double kWorthRows = 1.5;  // for each column that they spare, since most will move again

    struct Place {
        Index batch, column;
    };

    Index add(const std::set<Index>& rows, Resolvent<T>& resolvent, double tolerance, const Workers& workers) {
        Matrix<T> V = Matrix<T>::Zero(resolvent.size(), padded<T>(rows.size()));
        Solution<T> solution{V, V};
        Index column = 0;
        for (const Index row : rows) V(row, column++) = 1;
        const Index steps = resolvent.solve(V, solution, tolerance, workers).steps;
        column = 0;
        for (const Index row : rows) places_[row] = {Index(solved_.size()), column++};
        solved_.push_back(std::move(solution));
        return steps;
    }

    Index capacity_;
    std::map<Index, Place> places_;
    std::vector<Solution<T>> solved_;
};

}  // namespace sshda
