/* Shell completion. The scripts in packaging/ only pass the words in and show the answer, so they
 * need no change for a new command or option. */
#pragma once

#define COMPLETION_MODE "--complete"

/* The exit status that tells the shell to complete a file name. */
#define COMPLETION_FILES 3

/* `words` are those after "drover", and the last is the one being typed. Prints one line for each
 * completion, with a tab and a description if there is one. It contacts no cluster or coordinator.
 * Returns 0 or COMPLETION_FILES. */
int completion_print(char **words);
