"""The affine IR, its isl view and the proof. Imports only `hlsfuse.errors`.

The IR         `program` is the grammar, over `affine`, `types` and `operations`; `prototype` and `callees`
               hold what a C kernel adds. `traversal`, `editing`, `printer` and `verifier` work on the tree.
Around it      `steps` has a schedule's steps, a Kernel and a Design; `stimuli` has test data.
Arithmetic     `arithmetic` evaluates operations, `fixed` and `fixed_lowering` are fixed point, and
               `reductions` finds those whose terms may be regrouped.
The isl view   Only `polyhedra`, `relations`, `counting` and `distances` call isl, within `budget`'s limits;
               others see a Relation. `instances`, `dataflow`, `tasks` and `sizes` analyse a program with
               those, and `intervals` gives ranges without isl.
The proof      `proof` with `matching`, `commutation`, `reassociation`, `aliasing`, `channels` and `waits`;
               `witness` puts a failure into words.
"""
