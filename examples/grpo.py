"""A few GRPO steps on a dataset's shortest prompts, small enough for a CPU. Needs the `trl` extra."""

import argparse

from trl import GRPOConfig, GRPOTrainer

from fluidlean.episode.adapters.trl import dataset, reward

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--dir", default=".", help="a build's folder, or a pack")
parser.add_argument("--servers", help="grade on these servers, with commas between them")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=3)
parser.add_argument("--out", default="build/grpo")
args = parser.parse_args()

cards = dataset(args.dir)
lengths = [len(prompt[0]["content"]) for prompt in cards["prompt"]]
shortest = sorted(range(len(cards)), key=lengths.__getitem__)[: args.steps]
config = GRPOConfig(
    args.out,
    max_steps=args.steps,
    num_generations=4,
    per_device_train_batch_size=4,
    max_completion_length=48,
    logging_steps=1,
    save_strategy="no",
    report_to="none",
    use_cpu=True,
    bf16=False,
)
lean = reward(args.dir, servers=args.servers)
GRPOTrainer(args.model, reward_funcs=lean, args=config, train_dataset=cards.select(shortest)).train()
