#!/bin/bash
set -u
parcel=$1
if ! grep "^$parcel," "$(dirname "$0")/../assets/parcels.csv"; then
  echo "Parcel $parcel is unknown to the depot"
  exit 1
fi
