unit_tests += {
  'metric_choice': [files('line_choice.c', 'recorded.c'), [metric]],
  'metric_curve': [files('curve.c'), [metric]],
  'metric_file': [files('file.c', 'transcript.c'), [metric]],
  'metric_forms': [files('forms.c', 'transcript.c'), [metric]],
  'metric_frameworks': [files('frameworks.c', 'transcript.c'), [metric]],
  'metric_journal': [files('journal.c', 'recorded.c'), [metric]],
  'metric_user_regex': [files('user_regex.c', 'transcript.c'), [metric]],
  'metric_stream': [files('stream.c', 'transcript.c'), [metric]],
}
