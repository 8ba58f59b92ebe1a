// The solvers' tuning constants. Values and steps are in natural units: see docs/method.md.
#pragma once

#include <cstddef>

namespace dualfit::detail::tuning {

constexpr double kFirstKink = 0.01;    // wide enough for a cold start to take full steps
constexpr double kLastKink = 1e-13;    // any narrower is rounding
constexpr double kNoProgress = 1e-13;  // a gain or a violation that is only rounding
constexpr double kBlurred = 0.1;  // from this share on, a violation may be the smoothing's alone
constexpr double kUnbounded = -1e12;  // an objective below this is taken to have no floor

namespace newton {
constexpr double kFirstCeiling = 100;  // on multipliers; few that bind are worth more
constexpr double kCeilingGrowth = 10, kSharpening = 10;  // the last answer is still a good start
constexpr double kHeld = 0.03;  // a gain this small beside the price of what is left mends nothing
constexpr int kMostFactored = 2500;           // variables; past this a factor outweighs many passes
constexpr int kMostFactoredWithKinks = 5000;  // kinks hardly converge without one
constexpr int kFewestLevels = 256;            // that are worth eliminating apart
constexpr int kManyOutputs =
    12;  // from here on, the products of pairs of them cost more than they tell
constexpr int kMostStepsByOutput = 60;  // by then it is clear that they do tell
constexpr int kFewestLimits = 32;       // that are worth a program by levels
constexpr double kUpdateBytes = 200e6;  // for BFGS updates
constexpr double kMostUpdates = 400;    // each makes every later step dearer
// A sampled Hessian needs a few rows for each variable to see every direction, and never many.
constexpr double kFewestDraws = 3, kMostDraws = 600, kDrawGrowth = 3;
constexpr double kFewestDrawsOfCells =
    50;  // or it misses rare cells, and the steps overshoot there
constexpr double kMostShare = 0.5, kMostShareOfCells = 0.2;  // more saves less than its steps cost
constexpr double kCheapCycles = 1e7;  // a Hessian this cheap is not worth sampling
constexpr double kDearPasses = 5;     // nor one of fewer passes, unless the sample would be large
constexpr double kFactorSpeed = 30;   // a factor of order n takes n^3 / this many cycles
constexpr double kCheapRows = 3000;   // a Hessian that costs a gradient of so many rows is free
// Above these decrements the Hessian changes too fast for updates: where it is cheap, and dear.
constexpr double kFarIfCheap = 1e-4, kFarIfDear = 3e-3;
constexpr double kSlowWithUpdates = 0.1, kSlowWithSample = 0.3;  // ratios of successive decrements
constexpr double kStuck = 2;  // a decrement that grows so much has met rounding
constexpr double kEndDecrement =
    1e-12;  // where most proofs succeed; the rest need a sharper Hessian
// Levenberg-Marquardt damping grows after a short step or a failed one, and falls after a full one.
constexpr double kFirstDamping = 1e-7, kLeastDamping = 1e-13, kMostDamping = 1e3;
constexpr double kLeastDampingOfSearch = 1e-17;  // a conflict's proof needs slopes that small
constexpr double kDampingStep = 30, kDampingIfShort = 1e-10;
constexpr double kDampingLeap = 1e3, kDampingIfFailed = 1e-6;
constexpr double kShort = 0.1, kShortWithKinks = 1e-4;  // kinks shorten steps in the normal course
constexpr double kShortWithSample = 0.01;  // the sample has missed rows with extreme features
constexpr double kKeptIfConvex = 1e-3, kKept = 0.2;  // of the curvature, by Powell's damped BFGS
// Caps move far more freely than anything else, yet not so freely that the rest is rounded away.
constexpr double kCapFreedom = 1e3, kLeastCapLength = 1e-5;
constexpr double kPriceMargin = 1.5;  // a step descends only if prices exceed the multipliers
constexpr double kPriceMemory = 30;   // steps; prices fall ever more slowly, which rules out cycles
constexpr double kFloorShare = 0.05, kFloorDecay = 0.2;  // of a violation: see Newton::credited
constexpr double kSufficient = 1e-4;                     // Armijo's share of the foreseen gain
constexpr double kLeastCut = 0.1, kMostCut = 0.5;        // what is kept of a step that failed
constexpr int kMostTrials = 25;                          // by then the step is below rounding
constexpr double kGrowth = 10;  // no model holds past this many times the scores' size
// A value's rounding. A kernel's is coarser, so below that gain the model is trusted instead.
constexpr double kRounding = 1e-14, kKernelRounding = 1e-11;
constexpr double kSettled = 1e-2, kSettledRows = 3;  // of the kink: see Newton::settled
constexpr double kLargeScores = 30;                  // beyond, damping is relative to the scores
}  // namespace newton

namespace proof {
constexpr double kNegligible = 0x1p-50;  // of a cell: a few roundings, in it and in its row's slope
constexpr double kNear = 1e-8;           // from a larger gain no correction reaches rounding
constexpr double kConverged = 1e-16;     // until then, a further step is the cheaper way to a proof
constexpr std::size_t kMostTangents = 16, kMostRefinements = 12;  // a proof seldom needs half
constexpr double kTangentBytes = 50e6;
constexpr double kShrinking = 0.1;  // a correction that is not this much smaller is a miss
constexpr int kMostMisses = 2, kMostKinkedMisses = 8;
constexpr double kNoRise = 1e-13;
}  // namespace proof

namespace convex {
constexpr int kMostSteps = 500, kMostRoughSteps = 3000;  // with the exact Hessian, and without
constexpr double kSuspectCeiling = 1e3;  // a multiplier past this puts feasibility in doubt
constexpr double kLastCeiling = 1e9;     // rounding ends the chase of a limit that is just touched
constexpr int kMostStalls = 9;           // by then more damping has been tried in vain
constexpr int kMostSharpSteps = 30;      // rounding can keep a sharp kink from ever settling
constexpr int kProofInterval = 10;       // so a proof is tried this often meanwhile
constexpr double kNoGain = 1e-22;        // a step at the rounding of the weights
constexpr int kMostIdleSteps = 30;       // with a gain that is rounding, and does not halve
constexpr int kMostEscapeSteps = 150;    // enough for a cell of 1e38
constexpr double kEscapeSlope = 1e-9;
constexpr double kVanished = 1e-9;  // a loss that never reaches 0 is running off to it
// A gap of tol leaves the weights at its square root, so a cheap problem takes a few more steps.
constexpr double kPolished = 1e-6;
constexpr int kMostPolishes = 3;
constexpr int kMostOvershoots = 10;  // steps to give back what a limit's tolerance has gained
// A first, rough solve takes enough rows for each variable, in all, and for each mean.
constexpr std::size_t kRowsPerVariable = 60, kFewestRows = 2000, kRowsPerMean = 200;
constexpr std::size_t kLeastThinning = 5, kMostThinning = 25;  // less saves little; more misleads
constexpr int kMostThinnedSteps = 10;
constexpr double kThinnedGain = 1e-3;  // about the error of the sample itself
}  // namespace convex

namespace conflict {
constexpr int kMostSteps = 300, kMostStalls = 3;  // this runs once for each suspect
constexpr double kNearEnough = 1e-8;              // between the least violation and its bound
constexpr double kNoGain = 1e-14;                 // a violation's rounding
}  // namespace conflict

namespace separate {
constexpr double kStretches[] = {1.01, 1.1, 1.5, 2, 4, 16, 256, 1e5};
constexpr int kMostSteps = 100;      // each divides the loss by about e
constexpr double kVanishing = 1e-4;  // while a step gains this share of the loss
}  // namespace separate

namespace local {
constexpr double kWidthShare = 0.25;  // of the scores' spread: a sharper surrogate overfits
constexpr double kLeastWidth = 0.2, kMostWidth = 1;
constexpr double kNarrowings[] = {1.0, 0.3, 0.1, 0.03};  // until the limits are met and used
constexpr double kWaste = 1e-4;                  // slack that costs this much is worth a step
constexpr double kWorthNarrowing = 30 * kWaste;  // and this much, a narrower surrogate
constexpr double kIdleDecrement = 100 * kWaste;  // below it, a step that finds no better is idle
constexpr int kMostIdleSteps = 12, kMostStalls = 4;
constexpr int kMostRateSteps = 60, kMostWarmSteps = 100, kMostSteps = 500;  // for each width
constexpr double kLastRateCeiling = 1e3, kLastCeiling = 1e6;  // a surrogate saturates sooner
constexpr double kRateReach = 2, kReach = 3;  // a surrogate misleads beyond about sqrt(width)
constexpr double kSharpEnough = 1e-8;         // no proof needs a sharper kink
constexpr int kMostGuideSteps = 30;           // a start only has to rank the rows sensibly
constexpr double kGuideGain = 1e-3;
constexpr int kMostFreeSteps = 300;                   // to the free optimum, past any wild rows
constexpr double kLeastMove = 1e-3, kMostMove = 100;  // of an intercept, to a constant decision
constexpr double kShrinkings[] = {0.999, 0.99, 0.96, 0.9, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.03, 0};
constexpr double kRestart = 0.1;  // of the weights: nearly constant scores that still rank rows
constexpr int kMostRestarts = 8;
constexpr double kRestartBudget = 1e6;    // rows times weights, over all the restarts
constexpr double kShake = 1.5;            // above 1, so that some weights change their sign
constexpr double kMostShakenSum = 1e100;  // its slopes can still be squared
}  // namespace local

namespace steering {
constexpr double kInside = 1e-3, kInsideByTol = 100;  // a smooth limit's margin, as a share of it
constexpr int kMostMisses = 40;  // steps; most searches have come inside by then
constexpr double kGrainShare = 0.2, kMostGrain = 2e-3;    // a rate's margin is less than one row
constexpr double kMarginDecay = 0.6, kMarginYield = 0.3;  // once met; and where no room is left
constexpr double kMissShare = 0.3, kMissGrains = 0.05;    // what a repeated miss adds to it
// The gain halves when the error changes sign, and recovers more slowly. It passes 1 only where the
// surrogate is on target and the true value has hardly moved.
constexpr double kLeastGain = 0.1, kMostGain = 4, kGrowth = 1.3, kSlackGrowth = 1.2;
constexpr double kOnTarget = 0.2, kHardlyMoved = 0.6;
}  // namespace steering

namespace edges {
constexpr double kFarthest = 8;  // that a level's weight is moved, in logits
constexpr int kHalvings = 10;    // to less than a hundredth, where few rows are nearer each other
constexpr std::size_t kMostTurns = 4;  // as for equalized odds
constexpr int kMostIdleSteps = 3;      // every step then ends within the limits, so none is a probe
}  // namespace edges

namespace stochastic {
constexpr double kRate = 0.01, kKink = 0.005;  // Adam cannot resolve a sharper kink
constexpr std::size_t kLeastRound = 24;  // steps, for the model to answer the last multipliers
constexpr std::size_t kLongestRound = 192, kMostRounds = 16;   // a longer epoch is cut into rounds
constexpr std::size_t kFewestUpdates = 6, kMostUpdates = 200;  // before the rate starts to fall
constexpr int kMostWaits = 20;  // updates for which only a climbing multiplier holds the rate
constexpr double kFallShare = 0.02, kLeastFall = 1e-4;  // a smaller fall is the batches' noise
constexpr double kExtraUpdates = 4, kExtraSteps = 256;  // a short run gets the lesser of these
}  // namespace stochastic

namespace walls {
constexpr double kBroken = 1e-12,
                 kRounding = 2e-11;  // past these, a step is aimed again; and fails
constexpr double kNear = 1e-4;       // a wall this close may bind at the next step too
constexpr double kPrice = 1e6;    // times the ceiling; finite, so that rounding cannot make it NaN
constexpr int kMostRounds = 500;  // of adding walls to one step's program
}  // namespace walls

namespace validation {
constexpr std::size_t kEvery = 10, kMostRows = 10'000,
                      kBatch = 512;  // one row in ten, up to plenty
constexpr std::size_t kFewestRows = 500,
                      kFewestOfMean = 30;  // fewer say little, and are all needed
constexpr double kFallShare = 0.007;  // with a guard against overfitting, a slower fall is worth it
constexpr double kRecency = 4;        // the average looks back over about this part of the run
constexpr double kPatience = 2, kPatienceShare = 0.2;  // updates since the best, which is noisy
// From the average, all rows then get a short run at a rate that does not undo it.
constexpr double kLastShare = 0.3, kLastRate = 0.5;
}  // namespace validation

namespace dual {
constexpr double kCeiling = 50;  // Adam's steps ignore scale, so a larger multiplier only winds up
constexpr double kProportional = 1.3, kIntegral = 0.6;    // together, near critical damping
constexpr double kStrideShare = 0.5, kLeastStride = 0.3;  // one noisy round must not undo the rest
// Aim inside a limit, at a slight cost and by a share of it at most, to allow for the last noise.
constexpr double kMarginCost = 1e-4, kMarginShare = 0.1;
constexpr double kLeastCurvature = 0.02, kMostCurvature = 2;  // the estimate fails near a fit of 0
// A boost halves when the error changes sign, and grows while the error fails to shrink.
constexpr double kBoostGrowth = 1.5, kLeastBoost = 0.1, kMostBoost = 1e3, kMending = 0.7;
constexpr double kTailStep = 0.3, kTailGrowth = 1.3, kLeastTailBoost = 0.01, kMostTailBoost = 30;
constexpr double kCapPrecision = 1e-7;  // a float's
// A rate alone teaches a fresh model little, so the default loss guides it, and fades.
constexpr double kFirstGuidance = 3, kGuidanceDecay = 0.7, kGuidanceGone = 0.05;
constexpr double kClimbing = 0.15;   // a rise by this share is more than a falling rate can follow
constexpr double kOverruled = 0.01;  // the priced violation that is worth more steps
}  // namespace dual

}  // namespace dualfit::detail::tuning
