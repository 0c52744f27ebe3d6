name: bert
command: >
  python3 train.py --output_dir out --num_train_epochs 5
  --per_device_train_batch_size 32 --per_device_eval_batch_size 150
  --eval_strategy epoch --save_strategy epoch --save_total_limit 2 --logging_steps 4
  --load_best_model_at_end --metric_for_best_model accuracy ${args}
metric: {name: eval_accuracy}
parameters:
  learning_rate: {values: [3e-2, 1e-2, 1e-3]}
