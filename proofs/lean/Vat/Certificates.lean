import Vat.Evidence
/-! Reading a certificate, and saying what it claims. Both are trusted. -/

def Claim.name : Claim → String
  | .equivalent none => "equivalent"
  | .equivalent (some _) => "equivalent-through"
  | .bisimilar => "bisimilar"
  | .distance .. => "distance"
  | .distanceAtMost .. => "distance-at-most"
  | .episodes .. => "episodes"
  | .not claim => "not-" ++ claim.name
  | .and first _ => first.name

def Claim.statement (claim : Claim) : String :=
  let steps (horizon : Horizon) := horizon.elim "any number of steps" fun n =>
    s!"at most {n} step{if n = 1 then "" else "s"}, any reset included"
  let advantage (horizon) := s!"the best advantage of any agent in telling the two models apart, in {steps horizon}, is"
  match claim with
  | .equivalent horizon => s!"the two models give the same value to every word of {steps horizon}"
  | .not (.equivalent horizon) => s!"the two models give different values to some word of {steps horizon}"
  | .bisimilar => "a bisimulation relates the two starts"
  | .not .bisimilar => "no bisimulation relates the two starts"
  | .distance horizon lower upper => s!"{advantage horizon} from {lower} to {upper}"
  | .distanceAtMost horizon bound => s!"{advantage horizon} at most {bound}"
  | .not (.distanceAtMost horizon bound) => s!"{advantage horizon} more than {bound}"
  | .episodes _ necessary confidence =>
    s!"it takes {necessary} such episodes or more to name the model with confidence {confidence}"
  | .not claim => s!"it is false that {claim.statement}"
  | .and first second => s!"{first.statement}, and {second.statement}"

/-- The Python checker rejects a certificate whose statement it cannot print. -/
def printable (x : Rat) : Result Unit := do
  if x.abs ≥ (10 ^ 4000 : Nat) then unsupported "a bound or a confidence of more than 4000 digits"

def readClaim (alphabet : Alphabet) {n m} (A : Model (Fin n) (Fin alphabet.actions.size) Nat)
    (B : Model (Fin m) (Fin alphabet.actions.size) Nat) (name : String) (proof : Json) :
    Result (Claim × Evidence (State n m) (Fin alphabet.actions.size) Nat) := do
  let keys (required : String) (optional := "") := proof.fields "the proof" required optional
  let horizon := some <$> (proof.get "horizon").whole "the horizon"
  match name with
  | "equivalent" => keys "mixtures"; return (.equivalent none, .agreement (← readAgreement false proof))
  | "equivalent-through" =>
    keys "mixtures horizon" "timed"
    let .bool timed := (proof.find "timed").getD (.bool true) | invalid "timed is true or false"
    return (.equivalent (← horizon), .agreement (← readAgreement timed proof))
  | "not-equivalent" => keys "word left right"; return (.not (.equivalent none), ← readWord alphabet proof)
  | "not-equivalent-through" =>
    keys "word left right horizon"
    return (.not (.equivalent (← horizon)), ← readWord alphabet proof)
  | "bisimilar" => keys "blocks" "cases"; return (.bisimilar, .blocks (← readBlocks proof))
  | "not-bisimilar" => keys "order splitters"; return (.not .bisimilar, ← readSplits proof)
  | _ =>
    keys (if name = "distance" then "horizon distance" else "horizon distance bound") "episodes"
    let horizon ← if proof.get "horizon" matches .text "infinite" then pure none else horizon
    require (horizon.all (· ≤ 10 ^ 18)) "the horizon is too long"
    let bounds ← readBounds alphabet A B horizon (proof.get "distance")
    printable (bounds.lower.abs + bounds.upper.abs)
    let atMost := Claim.distanceAtMost horizon <$> (proof.get "bound").rational
    let claim ← if name = "distance" then pure (.distance horizon bounds.lower bounds.upper)
      else if name = "distance-at-most" then atMost else .not <$> atMost
    let some episodes := proof.find "episodes" | return (claim, .bounds bounds)
    episodes.fields "a proof about episodes" "confidence necessary bits" "overlap"
    let (necessary, confidence) := (← (episodes.get "necessary").count, ← (episodes.get "confidence").rational)
    require (1 < 2 * confidence && confidence ≤ 1 && 0 < necessary)
      "the confidence or the number of episodes is out of range"
    printable confidence.den
    let bits ← (episodes.get "bits").index "a number of bits" 65536
    let overlap ← (episodes.find "overlap").mapM (readOverlap alphabet A B)
    return (claim.and (.episodes horizon necessary confidence), .bounds {bounds with episodes := (bits, overlap)})

def aboutWords := ["equivalent", "equivalent-through", "not-equivalent", "not-equivalent-through"]
def aboutTransducers := ["bisimilar", "not-bisimilar", "distance", "distance-at-most", "not-distance-at-most"]
/-- The keys of a source that say how its model was read or changed. -/
def shapingKeys := "ignore_rewards no_first_observation observe number_choices reward time_limit " ++
  "ignore_info ignore_time_limit tick python start set repaired_rows largest_repair remarks"

def refuseUnsupported (json : Json) (claim : String) (models sources : List Json) : Result Unit := do
  unless (aboutWords ++ aboutTransducers).contains claim do unsupported s!"the claim {Json.quote claim}"
  let symbolic (model : Json) := ["parameters", "assume"].any fun key =>
    !(model.find key matches none | some (.list #[]))
  if !(json.get "point" matches .object []) || models.any symbolic then unsupported "parameters"
  for (key, what) in [("parts", "systems"), ("unexplored", "partly listed models"), ("weights", "networks")] do
    if sources.any (·.has key) then unsupported what
  unless models.all fun model => isTransducer model || isGeneralised model do unsupported "a model of another format"

/-- The names of the options and repairs that are stated. -/
def readShaping (options : Json) (sources : List Json) : Result (List String) := do
  options.fields "the options" "" "match rename shared_actions"
  let mut stated := (← options.entries "the options").map (·.1)
  for (source, i) in sources.zipIdx 1 do
    source.fields "a source" (if ["file", "sha256", "format"].any source.has then "file sha256 format" else "")
      s!"program {shapingKeys}"
    discard <| (source.find "program").mapM (·.entries "a source's program")
    let format ← (source.find "format").mapM (·.name "a source's format")
    let keys := shapingKeys.splitOn " " ++ if format.any (·.contains '-') then ["format"] else []
    stated := stated ++ (keys.filter source.has).map (s!"{·} of model {i}")
  return stated

def readCertificate (data : ByteArray) : Result (Certificate × List String) := do
  let json ← Json.parse data
  unless json.get "format" matches .text "exactvat.certificate/1" do
    throw (.unreadable "the format is not exactvat.certificate/1")
  json.fields "the certificate" "format claim models proof point sources options"
  let name ← (json.get "claim").name "the claim"
  let models ← (json.get "models").items "models"
  let sources ← (json.get "sources").items "sources"
  refuseUnsupported json name models sources
  let ([left, right], [_, _]) := (models, sources) | invalid "the claim needs two models, and a source for each"
  require (aboutWords.contains name || models.all isTransducer) "the claim is not about generalised models"
  let stated ← readShaping (json.get "options") sources
  let alphabet ← Alphabet.ofModels left right
  let leftStates ← (left.get "states").names "states"
  let rightStates ← (right.get "states").names "states"
  let A ← readModel alphabet leftStates left
  let B ← readModel alphabet rightStates right
  let (claim, evidence) ← readClaim alphabet A B name (json.get "proof")
  return (⟨_, _, _, A, B, claim, evidence⟩, stated)
