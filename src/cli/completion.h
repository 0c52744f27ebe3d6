/* What a shell offers at Tab. The scripts in packaging/ only pass the words in and show the answer,
 * so every command and option of the tables is known to them. */
#pragma once

#define COMPLETION_MODE "--complete"

/* The exit status that leaves the word to the shell, which offers files. */
#define COMPLETION_FILES 3

/* `words` follow "drover", and the last is the one being typed. Prints a line for each word that it
 * could become, with a tab and a description if there is one. It contacts nothing. Returns 0 or
 * COMPLETION_FILES. */
int completion_print(char **words);
