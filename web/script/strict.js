// The files after this one share one scope, in the order that meson.build gives.
"use strict";
