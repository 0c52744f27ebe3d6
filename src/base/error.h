/* A function that can fail returns 0 or -1 and takes `struct error *err` last. Each layer adds what
 * it was doing, and only a command or the coordinator's loop prints. Branch on the kind. */
#pragma once

#include "base/macros.h"

/* The values travel between programs: add, never renumber. */
enum error_kind {
    ERR_SYSTEM = 0,
    ERR_INVALID = 1, /* a bad file or call */
    ERR_NOT_FOUND = 2,
    ERR_CONFLICT = 3,     /* the state of things does not allow it */
    ERR_TRANSIENT = 4,    /* trying again may work */
    ERR_NO_SPACE = 5,     /* a full disk or quota */
    ERR_DENIED = 6,       /* a server refuses */
    ERR_INTERRUPTED = 7,  /* by Ctrl-C */
    ERR_DAMAGED = 8,      /* a run's state */
    ERR_UNRESPONSIVE = 9, /* a run's coordinator is there, and does not answer */
};
#define ERROR_KIND_COUNT (ERR_UNRESPONSIVE + 1)

struct error {
    enum error_kind kind;
    char message[2048]; /* may quote users' text: clean it before it reaches a terminal */
};

/* The arguments may point into `err`, as to quote its present message. */
PRINTF(3) void error_record(struct error *err, enum error_kind kind, const char *format, ...);
PRINTF(3) void error_record_errno(struct error *err, int errnum, const char *format, ...);
PRINTF(2) void error_prefix(struct error *err, const char *format, ...);

/* Each of these yields -1, in a way that the compiler and the analyser can see. */

/* error_set(err, kind, format, ...) */
#define error_set(...) (error_record(__VA_ARGS__), -1)
/* error_errno(err, errnum, format, ...) appends the system's text and takes the kind from it. */
#define error_errno(...) (error_record_errno(__VA_ARGS__), -1)
/* error_wrap(err, format, ...) puts "what we were doing: " in front and keeps the kind. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), -1)
