/* This release, and the upstream code that it follows. */
#ifndef SIM_HOST_VERSION_H
#define SIM_HOST_VERSION_H

#define VERSION_NUMBER "0.2.0"

#define VERSION_TEXT                                                                               \
    "bucketsim " VERSION_NUMBER "\n"                                                               \
    "profile current follows powersync-service at 332d64955\n"                                     \
    "profile rechunk follows powersync-service at edddaf560 (pull request 617)\n"

#endif
