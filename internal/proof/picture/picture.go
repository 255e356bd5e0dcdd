// Package picture compares screenshots.
package picture

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/png"
)

const maxSide = 4096

// Difference returns the after picture, faded, with each pixel that differs in red, and the share of such pixels.
func Difference(before, after []byte) (*image.Paletted, float64, error) {
	a, errA := decode(before)
	b, errB := decode(after)
	if err := errors.Join(errA, errB); err != nil {
		return nil, 0, err
	}
	const shades = 64
	palette := color.Palette{color.RGBA{R: 230, G: 30, B: 70, A: 255}}
	for shade := range shades {
		palette = append(palette, color.Gray{Y: uint8(256 - shades + shade)})
	}
	out, changed := image.NewPaletted(a.Bounds().Union(b.Bounds()), palette), 0
	for y := range out.Rect.Dy() {
		for x := range out.Rect.Dx() {
			if now := b.RGBA64At(x, y); now == a.RGBA64At(x, y) {
				out.SetColorIndex(x, y, uint8(1+(int(now.R)+int(now.G)+int(now.B))/3*shades>>16))
			} else {
				changed++
			}
		}
	}
	return out, float64(changed) / float64(len(out.Pix)), nil
}

func decode(content []byte) (image.RGBA64Image, error) {
	if size, err := png.DecodeConfig(bytes.NewReader(content)); err != nil || max(size.Width, size.Height) > maxSide {
		return nil, errors.New("a screenshot is not a PNG of at most 4096 by 4096 pixels")
	}
	decoded, err := png.Decode(bytes.NewReader(content))
	picture, _ := decoded.(image.RGBA64Image) // every kind that png gives is one
	return picture, err
}
