#pragma once
void __assume_that(int);
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) __assume_that(!!(condition))
#endif
#ifndef __cplusplus
#define static_assert _Static_assert
#endif
