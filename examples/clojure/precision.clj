(import '(java.util Arrays) '(org.ndbridge Float64 NDArray Scope))

;; A plain number takes an array's dtype, and a primitive brings its own.
(with-open [_ (Scope/open)]
  (let [singles (NDArray/array (float-array [1 2]) (long-array [2]))]
    (println (str (.add singles 0.1)))
    (println (Arrays/toString (.toFloat64Array (.multiply singles (Float64. 0.1)))))))
