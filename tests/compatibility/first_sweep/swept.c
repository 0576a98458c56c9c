void swept(const short a[8], short c[8]) {
    short b[8];
    for (int i = 0; i < 8; i++) b[i] = a[i] * 3;
    for (int i = 0; i < 8; i++) c[i] = b[i] + 1;
}
