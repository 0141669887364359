# The paper's claims, in our words. docs/reports.md describes the tests.
# A claim compares the cells `a` and `b` of each of its pairs. Both also have the keys of `cell`,
# and a list there makes a case of each value.

- id: immovable_objects
  section: "4.1"
  claim: "Immovable objects break C-SWM: it scores less than half as much as without them."
  test: greater
  factor: 2
  cell: {model: cswm, slots: 5, scope: global, steps: 10, metric: hits1}
  pairs:
    - {a: {table: control, row: shapes}, b: {table: table1, row: shapes_immovable}}
    - {a: {table: control, row: cubes}, b: {table: table1, row: cubes_immovable}}

- id: episodic_repair
  section: "4.1"
  claim: "With immovable objects, negatives from the same episode more than double C-SWM's score."
  test: greater
  factor: 2
  cell: {table: table1, row: [shapes_immovable, cubes_immovable], slots: 5, scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: cswm_er}, b: {model: cswm}}]

- id: time_aligned_doubles
  section: "4.2"
  claim: Time-aligned negatives can double 10-step Hits@1 on short Atari.
  test: doubles
  needs: one
  cell: {table: table1, row: [pong, space_invaders], slots: [5, 3, 1], scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: cswm_ta}, b: {model: cswm}}]

- id: pong_time_aligned_beats_srn
  section: "4.2"
  claim: With tuned settings, time-aligned negatives beat SRN on Pong, at p < 0.001.
  test: greater
  level: 0.001
  cell: {table: table2, row: pong, slots: [5, 3], scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: cswm_ta}, b: {model: srn}}]

- id: space_invaders_srn_beats_time_aligned
  section: "4.2"
  claim: With tuned settings, SRN beats time-aligned negatives on Space Invaders, at p < 0.001.
  test: greater
  level: 0.001
  cell: {table: table2, row: space_invaders, slots: [5, 3], scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: srn}, b: {model: cswm_ta}}]

- id: pong_time_aligned_beats_baseline
  section: "4.2"
  claim: With tuned settings, time-aligned negatives beat C-SWM's own on Pong, at p < 0.001.
  test: greater
  level: 0.001
  cell: {table: table2, row: pong, slots: [5, 3], scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: cswm_ta}, b: {model: cswm}}]

- id: space_invaders_time_aligned_beats_baseline
  section: "4.2"
  claim: With tuned settings, time-aligned negatives beat C-SWM's own on Space Invaders, at p < 0.1.
  test: greater
  level: 0.1
  cell: {table: table2, row: space_invaders, slots: [5, 3], scope: global, steps: 10, metric: hits1}
  pairs: [{a: {model: cswm_ta}, b: {model: cswm}}]

- id: beta_trades
  section: "4.3"
  claim: On Full Space Invaders, negatives from the same episode lower the global score and raise the local one.
  test: greater
  cell: {table: table3, row: space_invaders_full, slots: [5, 3, 1], steps: 10, metric: hits1}
  pairs:
    - {a: {model: cswm, scope: global}, b: {model: cswm_er, scope: global}}
    - {a: {model: cswm_er, scope: local}, b: {model: cswm, scope: local}}

- id: more_negatives
  section: B
  claim: "More negatives do not help on Full Pong: 4,096 gain less than 5 points over one."
  test: no_gain
  margin: 5
  cell: {table: figure6, row: pong_full, model: cswm_many, slots: 3, scope: global, steps: 10, metric: hits1}
  pairs: [{a: {negatives: 4096}, b: {negatives: 1}}]

