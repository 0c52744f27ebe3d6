/* A runner's preloading process, which has imported the script's libraries and forks attempts. Its
 * code is in modules/_drover_preload.
 *
 * It is a descendant of the runner, in a process group of its own. An attempt is forked twice, so
 * it becomes the runner's child, and is then watched and ended like one that started cold. */
#pragma once

#include <sys/types.h>

#include "agent/preload/python_command.h"
#include "base/buf.h"
#include "wire/message.h"

/* The process's name in /proc. */
#define PRELOADER_NAME "drover-preload"

/* A zeroed struct has no process. */
struct preloader {
    pid_t group; /* 0 if there is no process */
    int fd;      /* its socket, if there is one */
    struct buf unread;

    /* These hold for one revision and one command, which `key` stands for. */
    char *key;
    bool is_off;          /* attempts start cold */
    bool has_full_record; /* a recording attempt has run to its end */
    int failures;         /* in a row */
};

/* One attempt to fork. */
struct preload_request {
    const struct python_command *command;
    const struct strlist *env; /* all of the attempt's variables */
    const char *folder;        /* the current directory */
    const char *words;         /* of the key `preload` */
    bool should_record;
};

enum preloader_answer {
    PRELOADER_SILENT,   /* no whole answer has come yet */
    PRELOADER_NOTICE,   /* the text is for the user, and another answer follows */
    PRELOADER_STARTED,  /* the text is the attempt's pid */
    PRELOADER_OUTDATED, /* a new process must take its place */
    PRELOADER_NEVER,    /* no process can serve this command, and the text says why */
    PRELOADER_FAILED,   /* the text says how */
};

/* Starts the process as the request's command would start. `modules` is the folder of
 * MODULES_PRELOAD. */
MUST_CHECK int preloader_start(struct preloader *preloader, const struct preload_request *request,
                               const char *modules, const int streams[STREAM_COUNT],
                               struct error *err);

/* If the request cannot be sent, the answer is PRELOADER_FAILED. */
void preloader_send(struct preloader *preloader, const struct preload_request *request);

/* Takes the next answer without blocking, and appends its text. */
enum preloader_answer preloader_read(struct preloader *preloader, struct buf *text);

/* Ends the process, if there is one, and with it every other descendant of the runner. */
void preloader_stop(struct preloader *preloader);

/* Stops the process, and leaves the struct zeroed. */
void preloader_free(struct preloader *preloader);
