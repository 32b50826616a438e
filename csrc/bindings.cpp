// The module. sshda/_native/_baseline.pyi documents it; each floating-point type has a submodule with the same
// contents.
#include "alignment.hpp"
#include "arguments.hpp"
#include "basis.hpp"
#include "bind_auto.hpp"
#include "cg.hpp"
#include "cholesky.hpp"
#include "svm.hpp"

namespace sshda {
namespace {

template <class Type, class... Bases> auto bind_class(py::module_& module, const char* name) {
    return py::class_<Type, Bases..., std::shared_ptr<Type>>(module, name, py::module_local());
}

Metric metric_named(const std::string& name) { return name == "cosine" ? Metric::cosine : Metric::euclidean; }

template <class T> void bind_kernel(py::module_& module) {
    bind_class<Kernel<T>>(module, "Kernel")
        .def(py::init([](const py::object& X, Index kept_tiles, Index threads) {
            const HeldInput<T> input(X);
            return std::make_shared<Kernel<T>>(input, kept_tiles, Unlocked(threads));
        }))
        .def("survey",
             [](Kernel<T>& self, Index count, const std::string& metric, Index threads) {
                 const Neighbors<T> found = self.survey(count, metric_named(metric), Unlocked(threads));
                 return std::pair(found.ids(), found.values(self.scale()));
             })
        .def("median", [](Kernel<T>& self, Index threads) { return self.median(Unlocked(threads)); })
        .def("set_bandwidth",
             [](Kernel<T>& self, double width, Index threads) { self.set_bandwidth(width, Unlocked(threads)); })
        .def("columns",
             [](Kernel<T>& self, const Ids& chosen, Index threads) {
                 require(std::is_sorted(chosen.begin(), chosen.end()), "The columns must be sorted.");
                 Result<T> result(self.size(), chosen.size());
                 self.columns(chosen, result.matrix, Unlocked(threads));
                 return result.array;
             })
        .def("toarray", [](Kernel<T>& self, Index threads) {
            Result<T> result(self.size(), self.size());
            self.write(result.matrix, Unlocked(threads));
            return result.array;
        });
}

template <class T> void bind_basis(py::module_& module) {
    bind_class<Basis<T>>(module, "Basis")
        .def(py::init([](const py::object& X, Index threads) {
            const HeldInput<T> input(X);
            return std::make_shared<Basis<T>>(input, Unlocked(threads));
        }))
        .def("kernel",
             [](const Basis<T>& self, const py::object& X, double bandwidth, Index threads) {
                 const HeldInput<T> queries(X);
                 Result<T> result(queries.rows, self.size());
                 self.kernel(queries, bandwidth, result.matrix, Unlocked(threads));
                 return result.array;
             })
        .def("nearest",
             [](const Basis<T>& self, const py::object& X, Index count, const std::string& metric, Index threads) {
                 require(count > 0, "Nothing to search for.");
                 const HeldInput<T> queries(X);
                 Neighbors<T> found(queries.rows, count, metric_named(metric));
                 self.search(queries, Input<T>{self.size()}, false, found, Unlocked(threads));
                 return std::pair(found.ids(), found.values(self.scale()));
             })
        .def("expand", [](const Basis<T>& self, const py::object& X, double bandwidth, const View<T>& coefficients,
                          Index threads) {
            require(coefficients.rows() == self.size() && coefficients.cols() == padded<T>(coefficients.cols()),
                    "The coefficients must be padded, with a row for each row of the basis.");
            const HeldInput<T> queries(X);
            Result<T> result(queries.rows, coefficients.cols());
            self.expand(queries, bandwidth, coefficients, result.matrix, Unlocked(threads));
            return result.array;
        });

    bind_class<Neighbors<T>>(module, "Search")
        .def(py::init([](Index rows, Index count, const std::string& metric) {
            require(rows > 0 && count > 0, "Nothing to search for.");
            return std::make_shared<Neighbors<T>>(rows, count, metric_named(metric));
        }))
        .def("offer",
             [](Neighbors<T>& self, const py::object& X, const py::object& asking, const py::object& offered,
                double unit, Index threads) {
                 require(X.attr("shape")[py::int_(0)].cast<Index>() == self.size(), "X must have a row for each list.");
                 const HeldInput<T> queries(X, asking), candidates(X, offered);
                 const Unlocked workers(threads);
                 const Basis<T> basis(candidates, workers);
                 self.expect_scale(basis.scale() * unit);
                 basis.search(queries, candidates, true, self, workers);
             })
        .def("result", [](const Neighbors<T>& self) { return std::pair(self.ids(), self.values(1)); });
}

template <class T> void bind_solvers(py::module_& module) {
    using SharedKernel = std::shared_ptr<Kernel<T>>;
    using SharedPenalty = std::shared_ptr<Penalty<T>>;

    bind_class<Penalty<T>>(module, "Penalty")
        .def(py::init([](const View<std::int64_t>& ids, const View<T>& similarities, const Ids& labels,
                         const Vector<double>& risk, double weight, bool normalize, double sigma) {
            const py::gil_scoped_release release;
            return std::make_shared<Penalty<T>>(affinity<T>(ids, similarities), labels, risk, weight, normalize, sigma);
        }));
    bind_class<MovingRows<T>>(module, "MovingRows").def(py::init<Index>());
    bind_class<Resolvent<T>>(module, "Resolvent")
        .def("solve", [](Resolvent<T>& self, const std::vector<Ids>& labels, const std::vector<Shared<T>>& starts,
                         MovingRows<T>* moving, Index classes, double tolerance, Index threads) {
            return solve_labelings(self, moving, labels, starts, classes, tolerance, Unlocked(threads));
        });
    bind_class<CholeskyResolvent<T>, Resolvent<T>>(module, "Cholesky")
        .def(py::init([](SharedKernel kernel, SharedPenalty penalty, Index threads) {
            return std::make_shared<CholeskyResolvent<T>>(kernel, penalty, Unlocked(threads));
        }));
    bind_class<NystromResolvent<T>, Resolvent<T>>(module, "Nystrom")
        .def(py::init([](const View<T>& features, SharedPenalty penalty, Index threads) {
                 return std::make_shared<NystromResolvent<T>>(features, *penalty, Unlocked(threads));
             }),
             py::arg().noconvert(), py::arg(), py::arg(), py::keep_alive<1, 2>());
    bind_class<CgResolvent<T>, Resolvent<T>>(module, "ConjugateGradients")
        .def(py::init<SharedKernel, SharedPenalty, std::shared_ptr<NystromResolvent<T>>, Index>(),
             py::keep_alive<1, 4>());

    bind_class<Labeling<T>>(module, "Labeling")
        .def_readonly("labels", &Labeling<T>::labels)
        .def("aligned_scores", &aligned_scores<T>)
        .def("as_source", [](const Labeling<T>& self, const Vector<double>& risk) { return SourceTerms(self, risk); });
    const auto mixed = [](auto part) {
        return [part](const Classifier<T>& self, Index threads) {
            Matrix<T> result = (self.*part)(Unlocked(threads));
            return unpadded(py::cast(std::move(result)), self.classes());
        };
    };
    bind_class<Classifier<T>>(module, "Classifier")
        .def(py::init([](Shared<T> labeled, Shared<T> guessed, const SourceTerms* source, const Vector<double>& risk,
                         double rho) {
            const py::gil_scoped_release release;
            return std::make_shared<Classifier<T>>(labeled, guessed, source, risk, rho);
        }))
        .def("scores", mixed(&Classifier<T>::scores))
        .def("coefficients", mixed(&Classifier<T>::coefficients));
}

template <class T> void bind_type(py::module_ module) {
    bind_kernel<T>(module);
    bind_basis<T>(module);
    bind_solvers<T>(module);
    module.def("affinity", &affinity<T>, py::call_guard<py::gil_scoped_release>());
    module.def("laplacian", &laplacian<T>, py::call_guard<py::gil_scoped_release>());
    module.def("product", [](const py::array& A, const View<T>& B, Index threads) {
        const HeldInput<T> left(A);
        require(left.cols == B.rows(), "The shapes do not match.");
        Matrix<T> result = product(left.values, left.rows, pad<T>(B), Unlocked(threads));
        return unpadded(py::cast(std::move(result)), B.cols());
    });
}

}  // namespace
}  // namespace sshda

PYBIND11_MODULE(SSHDA_MODULE, module) {
    using namespace sshda;
    py::register_local_exception<Breakdown>(module, "Breakdown", PyExc_ArithmeticError);
    module.attr("TILE") = kTile;
    bind_class<SourceTerms>(module, "SourceTerms");
    bind_class<Report>(module, "Report")
        .def_readonly("steps", &Report::steps)
        .def_readonly("residual", &Report::residual)
        .def_readonly("converged", &Report::converged);
    module.def("svm_multipliers",
               [](const View<double>& gram, const Ids& labels, const Vector<double>& ridges, Index classes,
                  Index threads) { return svm_multipliers(gram, labels, ridges, classes, Unlocked(threads)); });
    bind_auto(module);
    bind_type<float>(module.def_submodule("float32"));
    bind_type<double>(module.def_submodule("float64"));
}
