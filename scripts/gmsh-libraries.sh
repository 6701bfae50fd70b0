#!/bin/sh
# Install the system libraries that Gmsh's wheel needs, or say how to. The argument is the Python to check.
loads() { "$1" -c 'import gmsh' 2>/dev/null; }
loads "$1" && exit 0

if command -v apt-get >/dev/null; then
    install='apt-get update && apt-get install -y libglu1-mesa libgl1 libgomp1 libxcursor1 libxft2 libxinerama1 libxrender1'
elif command -v dnf >/dev/null; then
    install='dnf install -y mesa-libGLU mesa-libGL libgomp libXcursor libXft libXinerama libXrender'
else
    install='(your package manager) GLU, GL, OpenMP, Xcursor, Xft, Xinerama and Xrender'
fi

if [ "$(id -u)" = 0 ]; then
    sh -c "$install"
elif sudo -n true 2>/dev/null; then
    sudo sh -c "$install"
fi
loads "$1" && exit 0

"$1" -c 'import gmsh' 2>&1 | tail -n 1 >&2
cat >&2 <<MESSAGE
Gmsh needs system libraries. Run this as root, then try again:
    $install
Without root, use conda, which brings its own:
    conda env create -f environment.yml
MESSAGE
exit 1
