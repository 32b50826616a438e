// Python's arguments, as the core takes them.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>

#include "input.hpp"

namespace sshda {

namespace py = pybind11;

// Releases the GIL while it lives, and lets Ctrl-C cancel its loops.
class Unlocked : public Workers {
public:
    explicit Unlocked(Index count) {
        threads = std::max<Index>(count, 1);
        poll = [this] {
            if (Clock::now() - last_poll_ < std::chrono::milliseconds(100)) return;
            last_poll_ = Clock::now();
            const py::gil_scoped_acquire lock;
            if (PyErr_CheckSignals()) throw py::error_already_set();
        };
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point last_poll_ = Clock::now();
    py::gil_scoped_release release_;
};

// An array or a CSR matrix, and optionally a selection of its rows, checked and kept alive.
template <class T> class HeldInput : public Input<T> {
public:
    explicit HeldInput(const py::object& X, const py::object& selection = py::none()) {
        std::tie(this->rows, this->cols) = X.attr("shape").cast<std::pair<Index, Index>>();
        require(this->rows > 0 && this->cols > 0, "X is empty.");
        if (py::isinstance<py::array>(X)) {
            values_ = Values(X);
            const Index size = sizeof(T);
            this->values = {values_.data(), values_.strides(0) / size, values_.strides(1) / size};
        } else {
            values_ = py::array_t<T, py::array::c_style | py::array::forcecast>(X.attr("data"));
            starts_ = Integers(X.attr("indptr"));
            columns_ = Integers(X.attr("indices"));
            this->values = {values_.data(), 0, 1};
            this->starts = starts_.data();
            this->columns = columns_.data();
            const std::int64_t* end = this->starts + starts_.size();
            require(starts_.size() == this->rows + 1 && this->starts[0] == 0 && std::is_sorted(this->starts, end) &&
                        end[-1] <= std::min(values_.size(), columns_.size()),
                    "X is not a valid CSR matrix.");
        }
        if (selection.is_none()) return;
        taken_ = Integers(selection);
        this->taken = taken_.data();
        const auto is_row = [&](std::int64_t row) { return row >= 0 && row < this->rows; };
        require(taken_.size() > 0 && std::all_of(this->taken, this->taken + taken_.size(), is_row), "Bad row numbers.");
        this->rows = taken_.size();
    }

private:
    using Values = py::array_t<T, int(py::array::forcecast) | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
    using Integers = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;
    Values values_;
    Integers starts_, columns_, taken_;
};

// A NumPy array for the core to fill. NumPy asks for huge pages, and accounts for the memory.
template <class T> struct Result {
    py::array_t<T> array;
    Eigen::Map<Matrix<T>> matrix;

    Result(Index rows, Index cols) : array({rows, cols}), matrix(array.mutable_data(), rows, cols) {}
};

// A view of the columns that are not padding.
inline py::object unpadded(const py::object& array, Index cols) {
    return array[py::make_tuple(py::ellipsis(), py::slice(0, cols, 1))];
}

}  // namespace sshda
