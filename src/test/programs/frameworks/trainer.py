"""A Hugging Face Trainer on a tiny GPT-2, with loader processes and pinned batches."""

import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

from checks import report, require


def main() -> None:
    set_seed(1)
    model = GPT2LMHeadModel(
        GPT2Config(vocab_size=128, n_positions=32, n_embd=64, n_layer=2, n_head=2)
    )
    rows = [(torch.arange(32) + start) % 128 for start in range(320)]
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            max_steps=20,
            per_device_train_batch_size=16,
            learning_rate=3e-3,
            bf16=True,
            dataloader_num_workers=2,
            full_determinism=True,
            logging_steps=1,
            save_steps=10,
            report_to="none",
            disable_tqdm=True,
        )
        examples = [{"input_ids": row, "labels": row} for row in rows]
        trainer = Trainer(model=model, args=arguments, train_dataset=examples)
        trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    require(model.device.type == "cuda", "it did not train on the GPU")
    require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    report(losses, *model.parameters())


if __name__ == "__main__":
    main()
