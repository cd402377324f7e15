// The guided path. Each stop has a question, a bench with the settings that matter, and an agent.

import { Experiments } from "./experiments.js";
import { OwnAgent } from "./own-agent.js";
import { Steps } from "./steps.js";

export const LESSONS = [
  {
    id: "exploring",
    title: "Exploring",
    story:
      "You face ten slot machines, and do not know which pays best. You keep the average of what each has paid, and pull the one that looks best. But with a chance of ε (epsilon), you pull one at random instead.",
    question: "After 1,000 pulls, who is most often on the best machine?",
    guesses: [
      "Someone who never pulls at random",
      "Someone who does, once in 100",
      "Someone who does, once in 10",
    ],
    right: 2,
    answer:
      "Whoever never explores stays with the first machine that pays. Random pulls cost something now, and buy the knowledge that pays later.",
    look: "The line for ε 0 goes flat almost at once, while the others keep climbing. Raise Epsilon to 0.9: the top explorer now knows the best machine, but is too busy exploring to use it.",
    Bench: Experiments,
    form: { experiment: "bandit", preset: "textbook" },
    featured: ["epsilon", "pulls"],
    opponent:
      "a tic-tac-toe learner that never explored. It replays the few games it knows, so lead it somewhere else",
    recipe: {
      algorithm: "q-learning",
      episodes: 20_000,
      settings: { epsilon: 0, epsilon_end: 0, random_starts: 0 },
    },
    manual: "lab.md#experiments",
  },
  {
    id: "values",
    title: "Values",
    story:
      "In a game, the reward comes only at the end. So this learner keeps a value for each position: its chance of winning from there, 1 if it has won, and otherwise 0.5 until it knows better. After a game, it moves each value a share α (alpha) of the way towards the value that came next. This is temporal-difference (TD) learning.",
    question: "It has just lost one of its very first games. Which of its values changes most?",
    guesses: ["The one after its first move", "The one after its last move", "All change alike"],
    right: 1,
    answer:
      "Only the last move meets the result. Each earlier one learns from the one after it, so the news fades as it travels back, and takes many games to reach the opening.",
    look: "Step forward, and compare Old with New in the table: each of the loser’s changes is α times the one before. Set Episodes to 10,000, and the values have already spread out.",
    Bench: Steps,
    form: { algorithm: "td-values", preset: "article", episodes: "1" },
    featured: ["alpha", "episodes"],
    opensAt: (step) => step.new < step.old,
    opponent: "this learner after 2,000 games. It finishes better than it opens",
    recipe: { algorithm: "td-values", episodes: 2_000 },
    manual: "learners/td-values.md",
  },
  {
    id: "targets",
    title: "Targets",
    story:
      "Q-learning keeps a value for each move. Each update steps towards a target: any reward, plus a value from its next turn, shrunk by γ (gamma) for each move in between. While it trains, it sometimes plays at random.",
    question:
      "It makes a fine move, then a random blunder on its next turn, and loses. What is the fine move’s target?",
    guesses: [
      "The loss",
      "The value of the blunder",
      "The value of the best move that it had next",
    ],
    right: 2,
    answer:
      "The target uses the best next move, whatever was played. So it can explore wildly and still learn what good play is worth.",
    look: "In the table of its next turn, the row that is “in the target” is the best one, even when another was played. Set Gamma to 0.5, and distant rewards hardly count.",
    Bench: Steps,
    form: { algorithm: "q-learning", episodes: "3000", seed: "8" },
    featured: ["gamma", "epsilon"],
    opensAt: (step) =>
      step.next_moves?.some((move) => move.played && move.values[0] < -0.5 && !move.best),
    opponent: "Q-learning after 200,000 games against itself",
    recipe: { algorithm: "q-learning", episodes: 200_000 },
    manual: "learners/q-learning.md",
  },
  {
    id: "bias",
    title: "Bias",
    story:
      "You may walk away for nothing, or enter a casino and pull one of ten machines. Every machine loses a little on average, with a lot of luck either way. Double Q keeps two tables: one picks the best next move, and the other says what it is worth.",
    question: "What does plain Q-learning do in its first few dozen visits?",
    guesses: [
      "It learns to walk away at once",
      "It goes in more and more",
      "It stays at about half and half",
    ],
    right: 1,
    answer:
      "Its target takes the best of ten noisy estimates, and one of them is nearly always lucky. A second table does not share that luck, so Double Q is not fooled.",
    look: "Q-learning’s line rises far above 50% before it falls. Set Variance to 0, or Machines to 1, and the hump shrinks: it needs both noise and a choice.",
    Bench: Experiments,
    form: { experiment: "maximization-bias", preset: "textbook" },
    featured: ["machines", "variance"],
    opponent: "Double Q after 200,000 games of tic-tac-toe",
    recipe: { algorithm: "double-q", episodes: 200_000 },
    manual: "learners/double-q.md",
  },
  {
    id: "exploiting",
    title: "Exploiting",
    story:
      "Tic-tac-toe is a draw, and moving second is the hard side. Here Q-learning moves second against one opponent, which always takes the centre if it can, then a corner, then a side.",
    question: "How do its games go, once it has played a few hundred?",
    guesses: ["It still loses many", "It draws them all", "It wins them all"],
    right: 2,
    answer:
      "It learns this opponent, not the game: it finds one line that works, and plays it for ever. That is why strong agents train against themselves.",
    look: "The lines count results so far, so a flat one means “no more of those”. Losses go flat, and wins climb. Change the Opponent to preference-blocker, which has no such hole.",
    Bench: Experiments,
    form: { experiment: "duel", preset: "article" },
    featured: ["opponent", "seat"],
    opponent:
      "the learner that beats that opponent every time. Open on a side, which it has never seen",
    recipe: {
      algorithm: "q-learning",
      preset: "article",
      opponent: "preference",
      episodes: 2_000,
      settings: { seat: "second" },
    },
    manual: "lab.md#experiments",
  },
  {
    id: "big-games",
    title: "Big games",
    story:
      "Tic-tac-toe has 5,478 positions, and Connect Four has trillions. A table has an entry for each position that it has met. An n-tuple network has entries for small patterns of cells instead, and adds them up. A neural network goes further, and finds its own patterns.",
    question:
      "A Q table plays 25,000 games of Connect Four. How does it then do against a simple search?",
    guesses: ["It wins most games", "It is about level", "Hardly better than when it began"],
    right: 2,
    answer:
      "A few moves in, nearly every position is new, so the table has nothing to say. Patterns recur from game to game, so what they learn carries over to positions never seen.",
    look: "The curve stays flat, and a few moves into the game every value says “new”. Now set the Learner to n-tuple and train again, for the same number of games.",
    Bench: OwnAgent,
    form: { game: "connect-four", algorithm: "q-learning", episodes: "25000" },
    featured: ["algorithm", "episodes"],
    opponent: "a neural network that learned Connect Four the way AlphaZero does",
    shipped: { game: "connect-four", agent: "alphazero" },
    manual: "comparison.md",
  },
];
