// The bindings of AutoHDA's routines, which are in float32 alone.
#pragma once

#include "arguments.hpp"
#include "forest.hpp"
#include "transport.hpp"

namespace sshda {

inline void bind_auto(py::module_& module) {
    using Floats = const Eigen::Ref<const Vector<float>>&;
    using Starts = std::vector<std::tuple<Matrix<float>, Vector<float>, float>>;
    module.def("align", [](const View<float>& target, Floats target_weights, const View<float>& source,
                           Floats source_weights, const View<float>& classes, const View<float>& pull,
                           const Starts& starts, std::tuple<Index, float, float, float, float, float> plan, Index threads) {
        const Unlocked workers(threads);
        const Cloud from{target, target_weights}, to{source, source_weights};
        const Aligner aligner(from, to, classes, pull);
        const Schedule schedule = std::apply([](auto... values) { return Schedule{values...}; }, plan);
        require(schedule.rounds > 0, "There is no round.");
        std::vector<std::tuple<Matrix<float>, Vector<float>, Matrix<float>, float>> results(starts.size());
        workers.run(starts.size(), [&](Index i, Index) {
            const auto& [cross, ratios, freedom] = starts[i];
            require(cross.rows() == pull.rows() && cross.cols() == pull.cols() && ratios.size() == classes.cols(),
                    "The shapes do not match.");
            const Workers team = starts.size() == 1 ? Workers(workers) : Workers{};
            const Alignment found = aligner.align(cross, ratios, freedom, schedule, team);
            results[i] = {found.cross, found.ratios, found.chances.leftCols(classes.cols()), found.strain};
        });
        return results;
    });

    module.def("grow_forest", [](const View<float>& columns, const Ids& labels, const Vector<float>& weights,
                                 const Ids& folds, Index classes, Index trees, Index n_folds, Index tried, Index least,
                                 Index most_rows, std::uint64_t seed, Index threads) {
        const Growth growth{classes, trees, n_folds, tried, least, most_rows, seed};
        const Forest forest = grow_forest(columns, labels, weights, folds, growth, Unlocked(threads));
        const auto array = [](const auto& items) { return py::array(items.size(), items.data()); };
        return py::make_tuple(array(forest.roots), array(forest.features), array(forest.next), array(forest.values));
    });

    using Integers = const ForestView::Integers&;
    module.def("is_forest", [](Integers roots, Integers features, Integers next, Floats values, Index width,
                               Index classes) { return ForestView{roots, features, next, values}.is_sound(width, classes); });
    module.def("forest_votes", [](Integers roots, Integers features, Integers next, Floats values, const View<float>& X,
                                  Index classes, Index threads) {
        Result<float> shares(X.rows(), classes);
        ForestView{roots, features, next, values}.vote(X, shares.matrix, Unlocked(threads));
        return shares.array;
    });
}

}  // namespace sshda
