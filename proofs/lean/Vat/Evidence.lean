import Vat.Graphs
import Vat.Models
import Vat.Verify
/-! Reading proofs. A mistake here cannot make a false claim pass, because the theorem holds for all evidence. -/
variable (alphabet : Alphabet) {n m : Nat}

def Json.index (json : Json) (what : String) (size : Nat) : Result (Fin size) := do
  let i ← json.whole what
  if h : i < size then return ⟨i, h⟩ else invalid s!"{i} is not {what}"

abbrev State (n m : Nat) := Fin n ⊕ Fin m

/-- States are numbered through the first model, and then on through the second. -/
def readState (json : Json) : Result (State n m) := do
  let i ← json.index "a state" (n + m)
  return if h : i < n then .inl ⟨i, h⟩ else .inr ⟨i - n, by omega⟩

def readVector {σ} [DecidableEq σ] [Key σ] (state : Json → Result σ) (json : Json) : Result (Vec σ) :=
  collect <$> json.pairs "a vector" fun s x => return (← state s, ← x.rational)

def readMixtures {σ} [DecidableEq σ] [Key σ] (state : Json → Result σ) (json : Json) : Result (Mixtures σ) := do
  let entries ← json.pairs "mixtures" fun s parts => return (← state s, ← readVector state parts)
  let mixtures := Dict.of entries
  require (mixtures.size = entries.length) "a state has two mixtures"
  require (entries.all (·.2.all fun x => (mixtures.find x.1).isNone)) "a mixture has a listed state in it"
  return mixtures

def readTimedState (json : Json) : Result (Nat × State n m) := do
  let .list #[time, state] := json | invalid "a timed state is not a pair"
  return (← time.index "a number of steps" (2 ^ 60), ← readState state)

def readAgreement (timed : Bool) (proof : Json) : Result (Agreement (State n m)) :=
  if timed then .timed <$> readMixtures readTimedState (proof.get "mixtures")
  else .always <$> readMixtures readState (proof.get "mixtures")

def readWord (proof : Json) : Result (Evidence (State n m) (Fin alphabet.actions.size) Nat) := do
  let word ← (proof.get "word").pairs "the word" fun action shown =>
    return (← alphabet.action action, ← if shown matches .null then pure none else some <$> alphabet.output shown)
  return .word word (← (proof.get "left").rational) (← (proof.get "right").rational)

/-- Each state stands for the first of its block. -/
def readBlocks (proof : Json) : Result (State n m → State n m) := do
  let blocks ← (proof.get "blocks").each "blocks" (·.each "a block" readState)
  require (distinct blocks.flatten) "a state is listed twice"
  let first := Dict.of (blocks.flatMap fun block => block.map fun s => (s, block.headD s))
  return fun s => (first.find s).getD s

def readSplits {α} (proof : Json) : Result (Evidence (State n m) α Nat) :=
  return .splits (← (proof.get "order").each "the order" readState)
    (← (proof.get "splitters").pairs "splitters" fun low high =>
      return (← low.whole "a splitter's end", ← high.whole "a splitter's end"))

def readPolicy (json : Json) : Result (Policy (Fin alphabet.actions.size) Nat) := do
  let size := (← json.items "the policy").length
  let node : Json → Result (Node size)
    | .text "left" => .ok (.inl true)
    | .text "right" => .ok (.inl false)
    | json => .inr <$> json.index "a node" size
  let nodes ← json.pairs "the policy" fun action branches => do
    let branches ← branches.pairs "a node" fun shown next => return (← alphabet.output shown, ← node next)
    return (← alphabet.action action, Dict.of branches)
  let ⟨sized⟩ ← need (nodes.length = size) "malformed policy"
  let nodes : Vector _ size := ⟨nodes.toArray, sized⟩
  return ⟨size, if h : 0 < size then .inr ⟨0, h⟩ else .inl false, (nodes[·].1),
    fun i y => (nodes[i].2.find y).getD (.inl false)⟩

def readGrid (proof : Json) : Result (Method (State n m) (Fin alphabet.actions.size) Nat) := do
  let unit := 2 ^ (← (proof.get "bits").index "a number of bits" 4096).val
  let grid ← (proof.get "grid").each "the grid" Json.count
  require (1 < unit) "there are no even odds"
  require (grid.head? = some 0 && grid.getLast? = some unit && (grid.zip grid.tail).all fun (a, b) => a < b)
    "the grid does not rise from 0 to 1"
  let size := (← (proof.get "places").items "places").length
  require (0 < size) "there are no places"
  let places ← (proof.get "places").each "places" fun
    | .list #[left, right, pieces] => do
      let shares ← pieces.each "pieces" fun
        | .list #[action, shown, to, p, q] =>
          return (← alphabet.action action,
            Share.mk (← alphabet.output shown) (← to.index "a place" size).val (← p.count) (← q.count))
        | _ => invalid "malformed piece"
      return ((← readVector readState left, ← readVector readState right), shares)
    | _ => invalid "malformed place"
  let shares := Dict.grouped <|
    places.zipIdx.flatMap fun ((_, shares), i) => shares.map fun (a, share) => ((i, a), share)
  return .graph (onGrid unit grid.toArray (places.map (·.1)).toArray shares)

def readBelief (unit : Nat) (json : Json) : Result (Vec (State n m)) := do
  let counts : Vec (State n m) ← json.pairs "a belief" fun s x => return (← readState s, (← x.count : Nat))
  require (distinct (counts.map (·.1)) && 0 < total counts && counts.all (·.2 ≤ unit))
    "a belief is empty, repeats a state or exceeds the unit"
  return scale (total counts)⁻¹ counts

variable (A : Model (Fin n) (Fin alphabet.actions.size) Nat) (B : Model (Fin m) (Fin alphabet.actions.size) Nat)

def readOverlap (proof : Json) : Result (Overlap (State n m) (Fin alphabet.actions.size) Nat) := do
  let placeKeys := if proof.has "places" || proof.has "pieces" then "places pieces" else ""
  let rateKeys := if proof.has "rate" then "potential rate" else ""
  proof.fields "an overlap" s!"kind unit matching {placeKeys} {rateKeys}"
  let kind : Kind ← match proof.get "kind" with
    | .text "coupling" => pure .coupling
    | .text "bhattacharyya" => pure .bhattacharyya
    | _ => invalid "unknown kind of overlap"
  let unit ← (proof.get "unit").count
  let pairs : List (State n m × State n m) ← (proof.get "matching").pairs "the matching" fun s t =>
    return (← readState s, ← readState t)
  require (pairs.all fun (s, t) => s.isLeft && t.isRight) "a pair needs a state of each model"
  require (distinct (pairs.flatMap fun (s, t) => [s, t])) "the matching is not one to one"
  let optional (key) := (proof.find key).getD (.list #[])
  let places ← (optional "places").pairs "places" fun left right =>
    return (← readBelief unit left, ← readBelief unit right)
  let certain := pairs.map fun (s, t) => (([(s, 1)] : Vec (State n m)), ([(t, 1)] : Vec (State n m)))
  let nodes : Array (Vec (State n m) × Vec (State n m)) := (certain ++ places).toArray
  let listed : List (List (Fin nodes.size × Fin alphabet.actions.size) × Share (Fin nodes.size)) ←
    (optional "pieces").each "pieces" fun
    | .list #[origin, action, shown, to, p, q] => do
      let share (y : Nat) : Result (Share (Fin nodes.size)) :=
        return Share.mk y (← to.index "a node" nodes.size) (← p.count) (← q.count)
      if (origin, action, shown) matches (.null, .null, .null) then return ([], ← share default)
      return ([(← origin.index "a node" nodes.size, ← alphabet.action action)], ← share (← alphabet.output shown))
    | _ => invalid "malformed piece"
  let shares := Dict.grouped listed
  let partners := Dict.of ((pairs.zip (List.finRange nodes.size)).map fun ((s, t), node) => (s, t, node))
  let pieces (left right origin) : Result (List (Overlap.Piece Nat nodes.size)) :=
    (overlapPieces kind (nodes[·]) partners left right (shares.list origin)).elim
      (invalid "the pieces take more than there is") .ok
  let M := difference A B
  let rows ← Vector.ofFnM fun i : Fin nodes.size => Vector.ofFnM fun a =>
    pieces (cells M unit nodes[i].1 a) (cells M unit nodes[i].2 a) [(i, a)]
  let first ← pieces (floors unit (rekey (default, .inl ·) A.start)) (floors unit (rekey (default, .inr ·) B.start)) []
  let decay ← (proof.find "rate").mapM fun rate => do
    let potential ← (proof.get "potential").each "the potential" Json.count
    let ⟨sized⟩ ← need (potential.length = nodes.size) "the potential needs a count for each node"
    return (← rate.count, ⟨potential.toArray, sized⟩)
  return ⟨kind, unit, nodes.size, (nodes[·]), fun i a => rows[i][a], first, decay⟩

def readBounds (horizon : Horizon) (proof : Json) : Result (Bounds (State n m) (Fin alphabet.actions.size) Nat) := do
  let name ← (proof.get "method").name "the method"
  if name = "overlap" then proof.fields "a bound's proof" "lower upper policy method blocks overlap" "policy_bits"
  else proof.fields "a bound's proof" "lower upper policy method blocks" "policy_bits mixtures bits grid places"
  require (horizon.any (· ≤ 100000) || ["none", "equivalent", "overlap"].contains name)
    "the method is for short horizons"
  let method ← match name with
    | "none" => pure .none
    | "equivalent" => .agreement <$> readAgreement false proof
    | "equivalent-through" => .agreement <$> readAgreement true proof
    | "recurrence" => pure (.graph recurrence)
    | "grid" => readGrid alphabet proof
    | "overlap" => .overlap <$> readOverlap alphabet A B (proof.get "overlap")
    | _ => invalid "unknown method"
  let bits ← (proof.find "policy_bits").mapM (·.index "a number of bits" 65536)
  return ⟨horizon, ← (proof.get "lower").rational, ← (proof.get "upper").rational, ← readBlocks proof,
    ← readPolicy alphabet (proof.get "policy"), bits.map (·.val), method, 0, none⟩
